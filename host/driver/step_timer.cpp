#include "host/driver/step_timer.hpp"

#include <algorithm>
#include <cmath>

namespace manychain {

void StepTimer::add(std::uint32_t step_count, double seconds) {
  launch_count_ += 1;
  step_count_ += step_count;
  seconds_ += seconds;
  weighted_squared_seconds_ += seconds * seconds / step_count;
}

double StepTimer::get_relative_error() const {
  if (launch_count_ < 2) return 0;
  const double relative_variance = weighted_squared_seconds_ * step_count_ / (seconds_ * seconds_) - 1;
  return std::sqrt(std::max(0.0, relative_variance) / (launch_count_ - 1));
}

void StepTimer::add_concurrent(std::uint32_t step_count, double seconds) {
  concurrent_step_count_ += step_count;
  concurrent_seconds_ += seconds;
}

double StepTimer::estimate_solo_seconds() const {
  return concurrent_step_count_ == 0 ? seconds_ : seconds_ + concurrent_step_count_ * get_seconds_per_step();
}

void StepTimer::serialize(Archive& archive, std::uint32_t recorded_step_count) {
  archive("launch_count", launch_count_);
  archive("step_count", step_count_);
  archive("seconds", seconds_);
  archive("weighted_squared_seconds", weighted_squared_seconds_);
  if (!archive.is_reading() || step_count_ == 0) return;
  concurrent_step_count_ = std::max(0.0, recorded_step_count - step_count_);
  concurrent_seconds_ = concurrent_step_count_ * get_seconds_per_step();
}

}  // namespace manychain
