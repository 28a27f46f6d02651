// The posterior mean and sd of a tracked quantity, with their errors.
#pragma once

#include "host/diagnostics/window.hpp"
#include "manychain/results.hpp"

namespace manychain {

inline constexpr std::size_t quantities_per_task = 64;  // for one thread

// In the units in which the chains track the quantity.
struct TrackedSummary {
  double mean = no_value;
  double sd = no_value;
  double draw_count = 0;
  double mcse = no_value;
  double sd_error = no_value;
  double rhat = no_value;
  double autocorrelation_time = no_value;  // in steps; too low if the window is not many times as long
  bool constant = false;
  bool is_binary = false;  // then its sd follows from its mean

  static TrackedSummary make_constant(double value) {
    return {.mean = value, .sd = 0, .mcse = 0, .constant = true};
  }

  // What SampleOptions::mcse bounds: the mean's error, or somewhat less than the sd's, in posterior sds.
  double get_relative_error() const;
};

// An untracked quantity is the constant 0.
TrackedSummary summarise(const Window& window, std::optional<std::uint32_t> tracked,
                         std::uint32_t stride = 0);

}  // namespace manychain
