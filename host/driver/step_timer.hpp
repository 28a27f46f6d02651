// The time of a sampler's steps, and its variation between launches.
#pragma once

#include "host/io/archive.hpp"

namespace manychain {

class StepTimer {
 public:
  // A launch that had the device to itself. Only these measure the cost of a step.
  void add(std::uint32_t step_count, double seconds);

  // A launch beside those of other kernels, with its share of their elapsed time. It must not be the first.
  void add_concurrent(std::uint32_t step_count, double seconds);

  double get_solo_launch_count() const { return launch_count_; }
  double get_solo_step_count() const { return step_count_; }
  double get_seconds_per_step() const { return seconds_ / step_count_; }
  double get_relative_error() const;

  // These two add up over kernels to the elapsed time.
  double seconds() const { return seconds_ + concurrent_seconds_; }
  double get_elapsed_seconds_per_step() const { return seconds() / (step_count_ + concurrent_step_count_); }

  // What all the steps would have taken with the device to themselves.
  double estimate_solo_seconds() const;

  // Only the solo launches are saved. On reading, the rest of `recorded_step_count` is charged at their cost.
  void serialize(Archive& archive, std::uint32_t recorded_step_count);

 private:
  double launch_count_ = 0;
  double step_count_ = 0;
  double seconds_ = 0;
  double weighted_squared_seconds_ = 0;
  double concurrent_step_count_ = 0;
  double concurrent_seconds_ = 0;
};

}  // namespace manychain
