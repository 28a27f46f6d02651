// The slots of one chain's state.
#pragma once

#include <cstdint>

#include "kernels/exec/portable.hpp"

namespace manychain::kernels {

// A state starts with the position, and ends with the measured quantities, any weight, and any replicas of a
// ladder.
struct StateLayout {
  std::uint32_t measured_slot = 0;
  std::uint32_t slot_count = 0;

  // For a continuous chain. The first two slots are valid only if its transition caches them.
  std::uint32_t gradient_slot = 0;
  std::uint32_t log_density_slot = 0;
  std::uint32_t rejection_count_slot = 0;  // since the last move
  bool has_log_density = false;

  std::uint32_t replica_slot_count = 0;

  // Those that draws and traces are taken from.
  MANYCHAIN_INLINE std::uint32_t get_observed_slot_count() const { return slot_count - replica_slot_count; }

  static MANYCHAIN_INLINE StateLayout make_continuous(std::uint32_t dimension, std::uint32_t trailing_count,
                                                      bool has_log_density) {
    const std::uint32_t measured_slot = 2 * dimension + 2;
    return {measured_slot,  measured_slot + trailing_count, dimension, 2 * dimension, 2 * dimension + 1,
            has_log_density};
  }
};

}  // namespace manychain::kernels
