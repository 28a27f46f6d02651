#include "host/runtime/launch_slicer.hpp"

#include <algorithm>
#include <limits>

namespace manychain {
namespace {

constexpr double slice_seconds = 0.2;  // twice a recording's longest turn, so that turns stay whole
constexpr double slice_to_setup_ratio = 3;

}  // namespace

void LaunchSlicer::add_measurement(std::uint32_t step_count, double seconds) {
  if (step_count == 0) {
    if (max_step_count_ > 0) return;  // the caller's own launch, which evaluates new states as well
    setup_seconds_ = seconds;
    max_step_count_ = 1;
    return;
  }
  const double budget = std::max(slice_seconds, slice_to_setup_ratio * setup_seconds_.value_or(0));
  // Scaling the set-up together with the steps overestimates the time of a longer slice.
  const auto affordable = static_cast<std::uint32_t>(
      std::clamp<double>(step_count * budget / seconds, 1, std::numeric_limits<std::uint32_t>::max()));
  max_step_count_ = seconds > budget ? affordable : std::max(max_step_count_, affordable);
  if (max_step_count_ == 1 && !setup_seconds_) max_step_count_ = 0;
}

}  // namespace manychain
