// The slot indices of each chain's streaming sums.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/exec/portable.hpp"

namespace manychain::kernels {

// The order is: diagnostics; each stride's sums and sums of squares of the measured quantities; any sums of
// weights; each stride's indicator counts, which need no squares; the sampler's statistics. Measured
// quantities are numbered before indicators.
struct SumLayout {
  static constexpr std::uint32_t max_stride_count = 16;

  static constexpr std::uint32_t moves_slot = 0;
  static constexpr std::uint32_t acceptance_slot = 1;
  static constexpr std::uint32_t divergences_slot = 2;
  static constexpr std::uint32_t stalled_slot = 3;  // steps at which a continuous chain was stalled
  static constexpr std::uint32_t diagnostic_slot_count = 4;
  static constexpr double stall_step_count = 10;  // consecutive rejections

  std::uint32_t measured_count = 0;
  std::uint32_t indicator_count = 0;
  std::uint32_t stride_count = 1;
  std::array<std::uint32_t, max_stride_count> strides{1};
  bool is_weighted = false;
  std::uint32_t statistic_count = 0;

  // `stride` must be in `strides`.
  std::uint32_t find_stride_index(std::uint32_t stride) const {
    std::uint32_t index = 0;
    while (strides[index] != stride) ++index;
    return index;
  }

  MANYCHAIN_INLINE std::uint32_t sum_slot(std::uint32_t stride_index, std::uint32_t quantity) const {
    return diagnostic_slot_count + 2 * (stride_index * measured_count + quantity);
  }
  MANYCHAIN_INLINE std::uint32_t square_slot(std::uint32_t stride_index, std::uint32_t quantity) const {
    return sum_slot(stride_index, quantity) + 1;
  }
  MANYCHAIN_INLINE std::uint32_t weight_slot(std::uint32_t stride_index) const {
    return sum_slot(stride_count, 0) + stride_index;
  }
  MANYCHAIN_INLINE std::uint32_t dense_slot_count() const {
    return weight_slot(is_weighted ? stride_count : 0);
  }
  MANYCHAIN_INLINE std::uint32_t count_slot(std::uint32_t stride_index, std::uint32_t indicator) const {
    return dense_slot_count() + stride_index * indicator_count + indicator;
  }
  MANYCHAIN_INLINE std::uint32_t statistic_slot(std::uint32_t index) const {
    return count_slot(stride_count, index);
  }
  MANYCHAIN_INLINE std::uint32_t slot_count() const { return statistic_slot(statistic_count); }

  // `slot` must not be a diagnostic slot.
  MANYCHAIN_INLINE std::uint32_t get_stride_index(std::uint32_t slot) const {
    if (slot >= dense_slot_count()) return (slot - dense_slot_count()) / indicator_count;
    return slot >= weight_slot(0) ? slot - weight_slot(0)
                                  : (slot - diagnostic_slot_count) / (2 * measured_count);
  }
};

}  // namespace manychain::kernels
