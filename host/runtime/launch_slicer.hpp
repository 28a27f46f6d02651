// Divides a GPU's launches into slices of bounded time, which a display watchdog does not kill.
#pragma once

#include <cstdint>
#include <optional>

namespace manychain {

// A slice is assumed to take a set-up time plus a time per step. Slices take at most about 0.2 seconds,
// unless one step takes longer or the set-up would be more than a third of that.
class LaunchSlicer {
 public:
  // It is 1 at first, and 0 once if the set-up must be timed by itself.
  std::uint32_t get_max_step_count() const { return max_step_count_; }

  void add_measurement(std::uint32_t step_count, double seconds);

 private:
  std::uint32_t max_step_count_ = 1;
  std::optional<double> setup_seconds_;
};

}  // namespace manychain
