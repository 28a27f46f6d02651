// One update of every site in a fixed order, at an inverse temperature.
#pragma once

#include "kernels/random/step_random.hpp"
#include "kernels/samplers/site_state.hpp"
#include "kernels/samplers/site_updates.hpp"

namespace manychain::kernels {

// The conditionals of `Model`, raised to a power.
template <class Model>
class TemperedSites {
 public:
  using Exec = typename Model::Exec;
  using RealVec = typename Exec::RealVec;
  using Neighbourhood = typename Model::Neighbourhood;

  MANYCHAIN_INLINE TemperedSites(const Model& model, uint32_t cardinality, double power)
      : model_(model), cardinality_(cardinality), power_(power) {}

  MANYCHAIN_INLINE Neighbourhood get_neighbourhood(typename Exec::UInt32Vec index) const {
    return model_.get_neighbourhood(index);
  }

  template <class Visit>
  MANYCHAIN_INLINE void for_each_affected_site(typename Exec::UInt32Vec index, Visit visit) const {
    model_.for_each_affected_site(index, [&](const auto& site) { visit(get_neighbourhood(site.index)); });
  }

  MANYCHAIN_INLINE void log_weights(const Neighbourhood& site, typename Exec::Scratch& weights) const {
    model_.log_weights(site, weights);
    for (uint32_t k = 0; k < cardinality_; ++k) weights.set(k, power_ * weights[k]);
  }

  MANYCHAIN_INLINE RealVec log_ratio(const Neighbourhood& site, RealVec proposed) const {
    return power_ * model_.log_ratio(site, proposed);
  }

 private:
  const Model& model_;
  uint32_t cardinality_;
  RealVec power_;
};

// A sweep that one warp makes alone; see SweepChains.
template <class Model, template <class...> class Update, class... Rule>
class SiteSweep {
 public:
  using Exec = typename Model::Exec;
  using UInt32Vec = typename Exec::UInt32Vec;

  static constexpr bool is_warp_private = true;

  MANYCHAIN_INLINE SiteSweep(const typename Model::Data& data, const SamplerTables& /*tables*/,
                             const typename Exec::ThreadBlock& thread_block,
                             typename Exec::Workspace& workspace)
      : data_(data),
        update_(make_warp_update<SiteUpdate>(data, {}, thread_block, thread_block.size(), workspace)) {}

  MANYCHAIN_HOT_LOOP void sweep(const typename Exec::ThreadBlock& /*thread_block*/,
                                const SiteState<Exec> state, double inverse_temperature,
                                const StepRandom<UInt32Vec>& random) {
    typename Model::Data data = data_;
    data.scan = Scan::fixed_order;  // as a constant, it removes the code of the other scans
    const Model model(data, state.get_words());
    const TemperedSites<Model> tempered(model, data_.max_cardinality, inverse_temperature);
    constexpr bool needs_two_words = !is_single<typename Exec::RealVec>;
    constexpr uint32_t sites_per_block = needs_two_words ? 2 : 4;
    for (uint32_t first = 0; first < data_.site_count; first += sites_per_block) {
      RandomBlock<UInt32Vec> words = random.words(first / sites_per_block);
      MANYCHAIN_KEEP_LOOP
      for (uint32_t position = first; position < min(first + sites_per_block, data_.site_count); ++position) {
        const uint32_t index = data_.get_ordered_site(position);
        const auto site = model.get_neighbourhood(UInt32Vec(index));
        state.set_value(index, to_uint32(update_(tempered, site, words[0], words[2]).value));
        words = {words[1], words[2], words[3], words[0]};
      }
    }
  }

 private:
  using SiteUpdate = Update<TemperedSites<Model>, Rule...>;

  const typename Model::Data& data_;
  SiteUpdate update_;
};

}  // namespace manychain::kernels
