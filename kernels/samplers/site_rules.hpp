// Single-site rules that use the full conditional. Each overwrites the conditional's weights with the weights
// of moving to each value, and returns their normalizer; any remaining probability stays at the current
// value.
#pragma once

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

// A rule that reorders the weights stores the value of each in `labels`, and may use `scratch`.
template <class Array>
struct SiteMoves {
  Array weights;
  Array labels;
  Array scratch;
};

template <class Array>
MANYCHAIN_INLINE auto sum_entries(const Array& array, uint32_t size) {
  auto total = array[0];
  MANYCHAIN_UNROLL
  for (uint32_t k = 1; k < size; ++k) total = total + array[k];
  return total;
}

struct Gibbs {
  static constexpr bool reorders_values = false;

  template <class Moves, class RealVec>
  static MANYCHAIN_INLINE RealVec compute_move_weights(Moves& moves, uint32_t cardinality,
                                                       RealVec /*current*/) {
    return sum_entries(moves.weights, cardinality);
  }
};

// Liu, "Peskun's theorem and a modified discrete-state Gibbs sampler" (1996).
struct MetropolisedGibbs {
  static constexpr bool reorders_values = false;

  template <class Moves, class RealVec>
  static MANYCHAIN_INLINE RealVec compute_move_weights(Moves& moves, uint32_t cardinality, RealVec current) {
    RealVec current_weight(0);
    RealVec other_weight(0);
    MANYCHAIN_UNROLL
    for (uint32_t k = 0; k < cardinality; ++k) {
      const auto is_current = current == RealVec(k);
      current_weight = select(is_current, moves.weights[k], current_weight);
      moves.weights.set(k, select(is_current, RealVec(0), moves.weights[k]));
      other_weight = other_weight + moves.weights[k];
    }
    // The total weight of all values but k. It is the maximum only if k has less weight than the current
    // value, and then there is no cancellation.
    MANYCHAIN_UNROLL
    for (uint32_t k = 0; k < cardinality; ++k) {
      const RealVec without_k = current_weight + (other_weight - moves.weights[k]);
      moves.weights.set(k, divide(moves.weights[k], max(other_weight, without_k)));
    }
    return RealVec(1);
  }
};

}  // namespace manychain::kernels
