// Draws that a kernel writes to device memory during a launch.
#pragma once

#include <cstddef>
#include <limits>

#include "kernels/exec/thread_block.hpp"

namespace manychain::kernels {

// Draw k is stored after (k + 1) * spacing recorded steps, for every chain_stride-th chain. Its columns are
// the first sum_slot_count sums and then state_slot_count slots of the state.
struct DrawBuffer {
  double* values = nullptr;  // [draw - first_draw][column][kept chain - first_kept_chain]
  uint32_t spacing = 0;      // 0 disables the buffer
  uint32_t first_draw = 0;
  uint32_t sum_slot_count = 0;
  uint32_t first_state_slot = 0;
  uint32_t state_slot_count = 0;
  uint32_t chain_stride = 1;
  uint32_t first_kept_chain = 0;  // kept chain i is chain i * chain_stride of the whole batch
  uint32_t kept_chain_count = 0;

  MANYCHAIN_INLINE uint32_t count_steps_to_next(uint32_t recorded_step_count) const {
    return spacing == 0 ? std::numeric_limits<uint32_t>::max() : spacing - recorded_step_count % spacing;
  }

  // If a draw is due, copies this warp's columns of this thread's chains, which start at `first_chain`.
  template <class Lanes>
  MANYCHAIN_INLINE void write(uint32_t recorded_step_count, uint32_t first_chain,
                              LaneArray<Lanes, double> state, LaneArray<Lanes, double> sums,
                              uint32_t warp_index, uint32_t warp_count) const {
    if (spacing == 0 || recorded_step_count % spacing != 0) return;
    const auto count_kept_before = [&](uint32_t chain) { return (chain + chain_stride - 1) / chain_stride; };
    const uint32_t begin = count_kept_before(first_chain);
    const uint32_t end =
        min(count_kept_before(first_chain + Lanes::per_thread), first_kept_chain + kept_chain_count);
    const uint32_t column_count = sum_slot_count + state_slot_count;
    const std::size_t first_column =
        std::size_t{recorded_step_count / spacing - 1 - first_draw} * column_count;
    for (const uint32_t column : StridedRange(warp_index, column_count, warp_count)) {
      const double* const lanes = column < sum_slot_count
                                      ? sums.address(column)
                                      : state.address(first_state_slot + column - sum_slot_count);
      double* const output = values + (first_column + column) * kept_chain_count;
      MANYCHAIN_KEEP_LOOP
      for (uint32_t kept = begin; kept < end; ++kept)
        output[kept - first_kept_chain] = lanes[kept * chain_stride - first_chain];
    }
  }
};

}  // namespace manychain::kernels
