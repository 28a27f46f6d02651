#include "host/driver/comparison_rule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/diagnostics/summary.hpp"
#include "host/driver/settings.hpp"

namespace manychain {
namespace {

constexpr double normal_95_quantile = 1.96;  // two-sided
constexpr double min_kept_draw_count = 10;
constexpr double min_comparison_step_count = 100;
constexpr double min_planned_fraction = 0.8;  // of the planned steps, from which a run is not extended

}  // namespace

void ComparisonRule::summarise_warmup(SamplerRun& run) const {
  if (!config_.options.warmup) run.warmup_autocorrelation_time = find_max_autocorrelation_time(run);
}

// A short window underestimates an autocorrelation time, so the plan is made again as the window grows.
std::optional<std::uint32_t> ComparisonRule::choose_extended_step_count() const {
  const SamplerRun& first = driver_.get_state().sampler_runs.front();
  const std::uint32_t step_count = first.target_step_count / first.steps_per_turn;
  const double rhat_step_count = driver_.needs_more_steps_for_rhat() ? 2.0 * step_count : 0;
  const double planned_count =
      std::min<double>(std::max(plan_step_count(step_count), rhat_step_count), get_max_turn_count());
  if (step_count >= min_planned_fraction * planned_count) return std::nullopt;
  return round_up_turn_count(planned_count);
}

std::uint32_t ComparisonRule::get_max_turn_count() const {
  std::uint32_t turn_count = max_run_step_count;
  for (const SamplerRun& run : driver_.get_state().sampler_runs)
    turn_count = std::min(turn_count, max_run_step_count / run.steps_per_turn);
  return turn_count;
}

double ComparisonRule::find_max_autocorrelation_time(const SamplerRun& run) const {
  double max_time = 0;
  for (const Quantity& quantity : config_.quantities) {
    if (quantity.tracked)
      max_time = std::fmax(max_time, summarise(run.window, *quantity.tracked).autocorrelation_time);
  }
  return max_time;
}

double ComparisonRule::get_required_length() const {
  return std::max(20.0, 2 / (normal_95_quantile * std::sqrt(2.0 / config_.shape.superchains.chain_count)));
}

std::uint32_t ComparisonRule::round_up_step_count(double step_count) const {
  auto unit = static_cast<std::uint64_t>(std::pow(10, std::max(0.0, std::floor(std::log10(step_count)) - 1)));
  for (const std::uint64_t stride : config_.request.strides) {
    if (static_cast<double>(std::lcm(unit, stride)) <= step_count / 2) unit = std::lcm(unit, stride);
  }
  const auto multiple = static_cast<double>(unit);
  return static_cast<std::uint32_t>(
      std::min<double>(std::ceil(step_count / multiple) * multiple, max_run_step_count));
}

// From the current windows. Timings affect the result only if the time limit is too short for the plan.
double ComparisonRule::plan_step_count(std::uint32_t recorded_step_count) const {
  const double max_stride = std::ranges::max(config_.request.strides);
  double step_count = std::max(min_comparison_step_count, min_kept_draw_count * max_stride);
  double seconds_per_step = 0;
  for (const SamplerRun& run : driver_.get_state().sampler_runs) {
    if (run.window.get_step_count() == 0) return step_count;
    seconds_per_step += run.timer.get_elapsed_seconds_per_step() * run.steps_per_turn;
    if (run.is_warmup_complete)
      step_count = std::max(step_count,
                            get_required_length() * find_max_autocorrelation_time(run) / run.steps_per_turn);
  }
  const double max_step_count =
      recorded_step_count + 0.8 * (config_.deadline - driver_.get_monitor().seconds()) / seconds_per_step;
  return std::max(std::min(step_count, max_step_count), max_stride);
}

double estimate_chain_count(double ratio_precision) {
  return 4 * std::pow(normal_95_quantile / std::log1p(ratio_precision), 2);
}

}  // namespace manychain
