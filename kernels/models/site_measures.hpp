// The measured quantities of a discrete model.
#pragma once

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

// The integer-valued quantities come first. Count is UInt32Vec where their sums are exact, and otherwise
// DoubleVec.
template <class Count, class DoubleVec, std::size_t CountSize, std::size_t RealSize>
struct SiteMeasures {
  static constexpr uint32_t size = CountSize + RealSize;

  std::array<Count, CountSize> counts;
  std::array<DoubleVec, RealSize> reals;

  // Calls visit(index, value, value of each of `others`).
  template <class Visit, class... Others>
  MANYCHAIN_INLINE void for_each(Visit visit, Others&... others) {
    unrolled<CountSize>([&](int i) { visit(i, counts[i], others.counts[i]...); });
    if constexpr (RealSize > 0)
      unrolled<RealSize>([&](int i) { visit(CountSize + i, reals[i], others.reals[i]...); });
  }
};

}  // namespace manychain::kernels
