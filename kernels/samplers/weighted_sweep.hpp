// Tempered Gibbs as a sweep that keeps its density, so that its draws need no weights.
#pragma once

#include "kernels/samplers/site_sweep.hpp"
#include "kernels/samplers/tempered_update.hpp"

namespace manychain::kernels {

// It takes as many steps as there are sites. They are reversible for the density over the weight, so their
// result is accepted by the ratio of the weights. One warp makes it alone; see SweepChains.
template <class Model>
class WeightedSweep {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using Parameters = TemperingParameters;

  static constexpr bool is_warp_private = true;

  MANYCHAIN_INLINE WeightedSweep(const typename Model::Data& data, const Parameters& parameters,
                                 const typename Exec::ThreadBlock& thread_block,
                                 typename Exec::Workspace& workspace)
      : data_(data),
        update_(make_warp_update<SiteUpdate>(data, parameters, thread_block, thread_block.size(), workspace)),
        saved_words_(
            workspace
                .template allocate<uint32_t>(std::size_t{thread_block.size()} * data.get_site_word_count())
                .from(thread_block.warp_index() * data.get_site_word_count())) {}

  MANYCHAIN_HOT_LOOP void sweep(const typename Exec::ThreadBlock& /*thread_block*/,
                                const SiteState<Exec> state, double inverse_temperature,
                                const StepRandom<UInt32Vec>& random) {
    typename Model::Data data = data_;
    data.scan = Scan::random;
    const auto words = state.get_words();
    const Model model(data, words);
    const TemperedSites<Model> tempered(model, data.max_cardinality, inverse_temperature);
    for (uint32_t i = 0; i < data.get_site_word_count(); ++i) saved_words_.set(i, words[i]);
    update_.initialize_rates(tempered);
    const auto weight = update_.weight();
    for (uint32_t step = 0; step < data.site_count; ++step) {
      const RandomBlock<UInt32Vec> block = random.words(2 + 2 * step);
      const UInt32Vec index = update_.select_site(block[0], block[2], random, 3 + 2 * step);
      const auto site = model.get_neighbourhood(index);
      const UInt32Vec value = to_uint32(update_(tempered, site, block[1], block[3]).value);
      PackedSites<Exec>(data, words).set(site, site.integer_value ^ value);
      update_.update_rates(tempered, index);
    }
    const RealVec ratio = convert<Scalar>(compute_weight_ratio(update_.weight(), weight));
    const UInt32Vec is_accepted =
        to_uint32(select(random.template uniforms<Scalar>(0)[0] < ratio, RealVec(1), RealVec(0)));
    for (uint32_t i = 0; i < data.get_site_word_count(); ++i)
      words.set(i, select(is_accepted > UInt32Vec(0), words[i], saved_words_[i]));
  }

 private:
  using SiteUpdate = TemperedUpdate<TemperedSites<Model>>;

  const typename Model::Data& data_;
  SiteUpdate update_;
  typename Exec::template Array<uint32_t> saved_words_;
};

}  // namespace manychain::kernels
