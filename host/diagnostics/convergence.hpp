// The findings of the diagnostics, and the convergence tests on the sums of a window.
#pragma once

#include "host/diagnostics/tails.hpp"
#include "host/diagnostics/window.hpp"
#include "kernels/exec/workers.hpp"

namespace manychain {

// Of the tests on the sums together. The gradient check has half of this rate, and the warm-up memory test
// a fifth.
inline constexpr double false_alarm_rate = 0.0005;

// The cause of a gradient mismatch that is the only failure, in a window that is long for its
// autocorrelation.
enum class TargetError {
  none,
  wrong_sampler,       // a user's sampler does not leave the target invariant
  inaccessible_region  // a built-in sampler cannot enter some part of the posterior
};

// The findings of the checks. Each list holds tracked quantities.
struct Diagnostics {
  std::vector<std::uint32_t> disagreeing;  // superchains differ by more than their chains do
  std::vector<std::uint32_t> drifting;     // the second half differs from the first
  std::vector<std::uint32_t> gradient_mismatches;
  std::vector<std::uint32_t> unmixed;  // the warm-up is short for their autocorrelation
  std::vector<std::uint32_t> non_finite;
  FarField far_field;  // its heavy tails are no failure
  std::uint32_t frozen_chain_count = 0;
  bool has_frozen_test_timed_out = false;  // then the frozen chains are those that had not moved by that time
  double unstable_fraction = 0;  // of the trajectories, if too many diverge that would not with shorter steps
  double stuck_fraction = 0;     // of the draws, if too many are where an adapted step size is too large
  bool has_few_round_trips = false;               // through a ladder
  std::uint32_t unverifiable_variable_count = 0;  // in a ParityCore whose mode the chains have not reached

  // These two classify the failures above.
  TargetError target_error = TargetError::none;
  bool has_unresolved_mixing_time = false;  // of a disagreeing quantity, so a longer run is unlikely to pass

  // Then neither more steps nor another Markov chain can help.
  bool has_model_error() const {
    return !non_finite.empty() || !far_field.unreached.empty() || !far_field.saturated.empty() ||
           unverifiable_variable_count > 0;
  }

  bool has_passed() const {
    return disagreeing.empty() && drifting.empty() && gradient_mismatches.empty() && unmixed.empty() &&
           !has_model_error() && frozen_chain_count == 0 && stuck_fraction == 0 && unstable_fraction == 0 &&
           !has_few_round_trips;
  }
};

// Tests the mean and the mean square of every tracked quantity.
Diagnostics check_convergence(const Window& window, kernels::Workers& workers);

}  // namespace manychain
