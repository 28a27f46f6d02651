// Tempered Gibbs on discrete sites: Zanella and Roberts, arXiv:1805.00541.
#pragma once

#include "kernels/random/step_random.hpp"
#include "kernels/samplers/rate_tree.hpp"
#include "kernels/samplers/site_updates.hpp"
#include "kernels/samplers/weights.hpp"

namespace manychain::kernels {

// A site's rate is the probability of its value under the tempered conditional divided by that under the
// target's. A step selects a site by rate and draws from its tempered conditional; a draw's weight is 1 /
// mean rate.
template <class Model>
class TemperedUpdate {
 public:
  using Parameters = TemperingParameters;
  using Exec = typename Model::Exec;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using UInt32Vec = typename Exec::UInt32Vec;

  static constexpr bool is_weighted = true;

  MANYCHAIN_INLINE TemperedUpdate(const SiteData& data, const Parameters& parameters,
                                  typename Exec::Workspace& workspace)
      : site_count_(data.site_count),
        max_cardinality_(data.max_cardinality),
        power_(parameters.power),
        log_weights_(Exec::allocate_scratch(workspace, data.max_cardinality)),
        tempered_(Exec::allocate_scratch(workspace, data.max_cardinality)),
        rates_(data.site_count, workspace) {}

  MANYCHAIN_INLINE void initialize_rates(const Model& model) {
    rates_.fill([&](uint32_t site) { return compute_rate(model, model.get_neighbourhood(UInt32Vec(site))); });
    total_rate_ = rates_.compute_total();
  }

  // The descent of the tree uses `slot` of `random`, which must not be that of `high` and `low`.
  MANYCHAIN_INLINE UInt32Vec select_site(UInt32Vec high, UInt32Vec low, const StepRandom<UInt32Vec>& random,
                                         uint32_t slot = 1) const {
    return rates_.sample_site(uniform<typename Exec::Scalar>(high, low) * total_rate_, [&] {
      const auto words = random.words(slot);
      return uniform<double>(words[0], words[1]);
    });
  }

  MANYCHAIN_INLINE SiteMove<RealVec> operator()(const Model& model, const typename Model::Neighbourhood& site,
                                                UInt32Vec high, UInt32Vec low) {
    const uint32_t cardinality = Exec::extent(max_cardinality_);
    if (!look_up_weights(model, site, tempered_)) {
      model.log_weights(site, log_weights_);
      temper(power_, log_weights_, cardinality, site.value, tempered_);
    }
    const RealVec threshold = sum_entries(tempered_, cardinality) * uniform<typename Exec::Scalar>(high, low);
    return make_site_move(log_weights_, cardinality, site.value,
                          select_by_weight(tempered_, cardinality, threshold, site.value));
  }

  // Only the rates of the site and of its neighbours can have changed.
  MANYCHAIN_INLINE void update_rates(const Model& model, UInt32Vec site) {
    model.for_each_affected_site(
        site, [&](const auto& affected) { rates_.set(affected.index, compute_rate(model, affected)); });
    total_rate_ = rates_.compute_total();
  }

  MANYCHAIN_INLINE DoubleVec weight() const {
    return round_weight(convert<double>(divide(RealVec(site_count_), total_rate_)));
  }

  static double compute_transition_row(const Parameters& parameters, const double* log_weights,
                                       uint32_t cardinality, uint32_t current, double* row,
                                       double* /*work*/) {
    PlainArray moves{row};
    const Tempering<double> tempering =
        temper(parameters.power, log_weights, cardinality, static_cast<double>(current), moves);
    for (uint32_t k = 0; k < cardinality; ++k) row[k] /= tempering.total;
    return tempering.rate;
  }

 private:
  template <class V>
  struct Tempering {
    V total;
    V rate;
  };

  // Tempering multiplies a weight by at most e^60, so that no rate overflows. The sampler is exact for any
  // such factor.
  template <class LogWeights, class V, class Weights>
  static MANYCHAIN_INLINE Tempering<V> temper(double power, const LogWeights& log_weights,
                                              uint32_t cardinality, V current, Weights& tempered) {
    const V largest = find_max_entry(log_weights, cardinality);
    const auto get_log_boost = [&](V relative_log_weight) {
      return min(V(power - 1) * max(relative_log_weight, V(-1e30)), V(60));
    };
    V untempered_total(0);
    V total(0);
    MANYCHAIN_UNROLL
    for (uint32_t k = 0; k < cardinality; ++k) {
      const V relative_log_weight = log_weights[k] - largest;
      tempered.set(k, exp(relative_log_weight + get_log_boost(relative_log_weight)));
      untempered_total = untempered_total + exp(relative_log_weight);
      total = total + tempered[k];
    }
    return {total, exp(get_log_boost(select_entry(log_weights, cardinality, current) - largest)) *
                       divide(untempered_total, total)};
  }

  MANYCHAIN_INLINE RealVec compute_rate(const Model& model, const auto& site) {
    if constexpr (requires { model.look_up_rate(site); }) {
      return model.look_up_rate(site);
    } else {
      model.log_weights(site, log_weights_);
      return temper(power_, log_weights_, Exec::extent(max_cardinality_), site.value, tempered_).rate;
    }
  }

  uint32_t site_count_;
  uint32_t max_cardinality_;
  double power_;
  typename Exec::Scratch log_weights_;
  typename Exec::Scratch tempered_;
  RateTree<Exec> rates_;
  RealVec total_rate_{0};
};

}  // namespace manychain::kernels
