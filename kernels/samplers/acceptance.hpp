// Acceptance rules: the probability of accepting a proposal, from the log of its Hastings ratio.
#pragma once

#include "kernels/integrators/point.hpp"
#include "kernels/math/elementary.hpp"

namespace manychain::kernels {

// Hastings' general rule. Of the two probability flows pi(x)q(x,y) and pi(y)q(y,x), the same fraction of the
// smaller is accepted in both directions, so the transition is reversible for any fraction. FlowFraction
// gives it, from 0 to 1, as a function of the ratio of the smaller flow to the larger.
template <class FlowFraction>
struct SymmetricRule {
  template <class V>
  static MANYCHAIN_INLINE V probability(V log_ratio) {
    const V flow_ratio = exp(-abs(log_ratio));
    return select(log_ratio < V(0), flow_ratio, V(1)) * FlowFraction::compute_fraction(flow_ratio);
  }
};

struct MetropolisFraction {
  template <class V>
  static MANYCHAIN_INLINE V compute_fraction(V /*flow_ratio*/) {
    return V(1);
  }
};

struct BarkerFraction {
  template <class V>
  static MANYCHAIN_INLINE V compute_fraction(V flow_ratio) {
    return divide(V(1), V(1) + flow_ratio);
  }
};

using Metropolis = SymmetricRule<MetropolisFraction>;
using Barker = SymmetricRule<BarkerFraction>;

// The statistics of one step, each from 0 to 1. A transition that declares `statistic_names` returns a
// derived struct, with an array `statistics` of that length.
template <class RealVec>
struct Outcome {
  RealVec moved;
  RealVec acceptance;
  RealVec diverged;
};

// A log ratio that is not finite, or is at most -1000, is rejected and counts as a divergence.
template <class Rule, class RealVec>
MANYCHAIN_INLINE Outcome<RealVec> accept_or_reject(RealVec log_ratio, RealVec u) {
  const RealVec divergence_threshold(-1000);
  log_ratio = select(log_ratio < infinity<RealVec>(), log_ratio, divergence_threshold);
  const auto is_valid = log_ratio > divergence_threshold;
  const RealVec acceptance = select(is_valid, Rule::probability(log_ratio), RealVec(0));
  return {select(u < acceptance, RealVec(1), RealVec(0)), acceptance,
          select(is_valid, RealVec(0), RealVec(1))};
}

template <class V, class RealVec>
MANYCHAIN_INLINE V select_moved(const Outcome<RealVec>& outcome, V proposed, V current) {
  return select(convert<ElementOf<V>>(outcome.moved) > V(0), proposed, current);
}

// For a transition that caches the gradient.
template <class Exec>
MANYCHAIN_INLINE void move_if_accepted(const Outcome<typename Exec::RealVec>& outcome,
                                       StridedRange coordinates, const Point<Exec>& proposal,
                                       Point<Exec>& point) {
  for (const uint32_t j : coordinates) {
    point.position.set(j, select_moved(outcome, proposal.position[j], point.position[j]));
    point.gradient.set(j, select_moved(outcome, proposal.gradient[j], point.gradient[j]));
  }
  point.log_density = select_moved(outcome, proposal.log_density, point.log_density);
}

}  // namespace manychain::kernels
