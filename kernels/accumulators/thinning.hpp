// Which strides keep each step.
#pragma once

#include <limits>

#include "kernels/accumulators/sum_layout.hpp"
#include "kernels/exec/scalar_lanes.hpp"
#include "kernels/samplers/weights.hpp"

namespace manychain::kernels {

// Stride m keeps steps m, 2m, ... The first stride is always 1.
class Thinning {
 public:
  MANYCHAIN_INLINE Thinning(const SumLayout& layout, uint32_t recorded_step_count)
      : layout_(layout), step_(recorded_step_count), next_thinned_step_(recorded_step_count + 1) {}

  MANYCHAIN_INLINE uint32_t get_step_count() const { return step_; }

  // Advances by one step. Bit i of the result is set if stride i keeps that step. IsThinned may be false if
  // the layout's only stride is 1.
  template <bool IsThinned = true>
  MANYCHAIN_INLINE uint32_t advance() {
    uint32_t stride_mask = 1;
    if (++step_ != next_thinned_step_ || !IsThinned) return stride_mask;
    uint32_t steps_to_next = std::numeric_limits<uint32_t>::max();
    for (uint32_t i = 1; i < layout_.stride_count; ++i) {
      const uint32_t phase = step_ % layout_.strides[i];
      if (phase == 0) stride_mask |= 1U << i;
      steps_to_next = min(steps_to_next, layout_.strides[i] - phase);
    }
    next_thinned_step_ = step_ + steps_to_next;
    return stride_mask;
  }

 private:
  const SumLayout& layout_;
  uint32_t step_;
  uint32_t next_thinned_step_;
};

template <class Visit>
MANYCHAIN_INLINE void for_each_stride(uint32_t stride_mask, Visit visit) {
  for (uint32_t stride_index = 0; stride_mask != 0; ++stride_index, stride_mask >>= 1) {
    if ((stride_mask & 1) != 0) visit(stride_index);
  }
}

// Calls add(slot, term) for the sum and the sum of squares of `quantity`, at each stride in `stride_mask`.
template <class DoubleVec, class Weight, class Add>
MANYCHAIN_INLINE void record_moments(const SumLayout& layout, uint32_t stride_mask, uint32_t quantity,
                                     DoubleVec value, Weight weight, Add add) {
  const DoubleVec weighted = weight * value;
  for_each_stride(stride_mask, [&](uint32_t stride_index) {
    add(layout.sum_slot(stride_index, quantity), weighted);
    add(layout.square_slot(stride_index, quantity), weighted * value);
  });
}

template <class Weight, class Add>
MANYCHAIN_INLINE void record_weight(const SumLayout& layout, uint32_t stride_mask, Weight weight, Add add) {
  if constexpr (!std::is_same_v<Weight, Unweighted>)
    for_each_stride(stride_mask,
                    [&](uint32_t stride_index) { add(layout.weight_slot(stride_index), weight); });
}

}  // namespace manychain::kernels
