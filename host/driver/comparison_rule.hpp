// The stopping rule of `compare`: run all samplers equally long, for enough autocorrelation times that their
// variances are near the asymptotic ones.
#pragma once

#include "host/driver/driver.hpp"

namespace manychain {

class ComparisonRule final : public StoppingRule {
 public:
  explicit ComparisonRule(const Driver& driver) : driver_(driver), config_(driver.get_config()) {}

  // A second attempt absorbs a marginal warm-up or a false alarm.
  SamplingPolicy get_policy() const override { return {.max_attempt_count = 2}; }
  std::uint32_t choose_initial_step_count() const override { return round_up_turn_count(plan_step_count(0)); }
  void summarise_warmup(SamplerRun& run) const override;
  std::optional<std::uint32_t> choose_extended_step_count() const override;
  std::uint32_t choose_retry_step_count(const SamplerRun& run) const override {
    return run.window.get_step_count() / run.steps_per_turn;
  }

  // Over the requested quantities, in steps.
  double find_max_autocorrelation_time(const SamplerRun& run) const;

  // The length to reach, in autocorrelation times. T steps underestimate the asymptotic variance by about
  // (autocorrelation time) / 2T, which is then a quarter of the half-width of a variance's 95% interval.
  double get_required_length() const;

  // Up to two significant digits, and to a multiple of every stride if that adds little.
  std::uint32_t round_up_step_count(double step_count) const;

 private:
  std::uint32_t get_max_turn_count() const;
  std::uint32_t round_up_turn_count(double turn_count) const {
    return std::min(round_up_step_count(turn_count), get_max_turn_count());
  }
  double plan_step_count(std::uint32_t recorded_step_count) const;

  const Driver& driver_;
  const RunConfig& config_;
};

// The number of chains that gives a ratio of independent variances a 95% interval of this relative
// half-width.
double estimate_chain_count(double ratio_precision);

}  // namespace manychain
