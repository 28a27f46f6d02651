// The weights of draws.
#pragma once

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

template <class T>
concept Weighted = T::is_weighted;

// The unit weight of an unweighted sampler, whose multiplication compiles to nothing.
struct Unweighted {
  template <class V>
  friend MANYCHAIN_INLINE V operator*(Unweighted /*weight*/, V value) {
    return value;
  }
};

template <class Transition>
MANYCHAIN_INLINE auto get_weight(const Transition& transition) {
  if constexpr (Weighted<Transition>) {
    return transition.weight();
  } else {
    return Unweighted();
  }
}

// Rounds to a multiple of 2^-22. Weights average 1, so any sum of them is then exact, as a step count is.
template <class DoubleVec>
MANYCHAIN_INLINE DoubleVec round_weight(DoubleVec weight) {
  return (weight + DoubleVec(0x1p30)) - DoubleVec(0x1p30);
}

// A weight that has been rounded to 0 counts as half of the smallest other one.
template <class DoubleVec>
MANYCHAIN_INLINE DoubleVec compute_weight_ratio(DoubleVec numerator, DoubleVec denominator) {
  return divide(max(numerator, DoubleVec(0x1p-23)), max(denominator, DoubleVec(0x1p-23)));
}

}  // namespace manychain::kernels
