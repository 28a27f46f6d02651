#include "host/driver/precision_rule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/diagnostics/stalled_chains.hpp"
#include "host/diagnostics/summary.hpp"
#include "host/driver/settings.hpp"

namespace manychain {
namespace {

constexpr double min_sweep_count = 8;
constexpr double min_draw_count = 8192;  // antithetic chains would otherwise give too few for the quantiles
constexpr double min_quantile_draw_count = 16384;
constexpr double step_count_margin = 1.1;  // on a prediction, so that another extension is seldom needed
constexpr double max_growth_factor = 8;

}  // namespace

PrecisionRule::PrecisionRule(const Driver& driver, double target_error)
    : driver_(driver), config_(driver.get_config()), target_error_(target_error) {}

// Snapshots are kept draws that lie at least a sweep apart.
SamplingPolicy PrecisionRule::get_policy() const {
  return {.max_attempt_count = config_.options.steps ? 2 : std::numeric_limits<std::uint32_t>::max(),
          .tests_warmup_memory = true,
          .trace_draw_count = std::max(min_quantile_draw_count, 1 / (target_error_ * target_error_)),
          .trace_step_multiple =
              get_stride() *
              ((config_.samplers.front()->get_traits().cost.steps_per_sweep - 1) / get_stride() + 1)};
}

std::uint32_t PrecisionRule::choose_initial_step_count() const {
  const std::uint32_t step_count = get_run().window.get_step_count();
  const bool can_predict = !config_.options.warmup && get_run().is_warmup_complete && step_count > 0;
  return can_predict ? predict_step_count(find_max_error(0).relative_error)
                     : clamp_step_count(step_count / 4.0);
}

std::optional<std::uint32_t> PrecisionRule::choose_extended_step_count() const {
  const SamplerRun& run = get_run();
  if (!run.is_warmup_complete || run.target_step_count == max_run_step_count) return std::nullopt;
  if (has_stalled_chains(run.get_view()) && driver_.can_extend_warmup(run)) return std::nullopt;
  const double error = find_max_error(get_stride_index()).relative_error;
  if (error > target_error_) return predict_step_count(error);
  if (driver_.needs_more_steps_for_rhat()) return clamp_step_count(2.0 * run.target_step_count);
  return std::nullopt;
}

std::uint32_t PrecisionRule::choose_retry_step_count(const SamplerRun& run) const {
  return clamp_step_count(2.0 * run.window.get_step_count());
}

QuantityError PrecisionRule::find_max_error(std::uint32_t stride_index) const {
  const std::vector<Quantity>& quantities = config_.quantities;
  std::vector<double> errors(quantities.size());
  config_.device.workers->for_each(errors.size(), quantities_per_task, [&](std::size_t index) {
    // The two values of a binary site share one tracked quantity.
    if (index > 0 && quantities[index].tracked == quantities[index - 1].tracked) return;
    errors[index] = summarise(get_run().window, quantities[index].tracked, stride_index).get_relative_error();
  });
  QuantityError max_error;
  for (std::size_t index = 0; index < errors.size(); ++index) {
    if (std::isnan(errors[index])) return {infinity, &quantities[index]};
    if (errors[index] > max_error.relative_error) max_error = {errors[index], &quantities[index]};
  }
  return max_error;
}

std::uint32_t PrecisionRule::clamp_step_count(double step_count) const {
  const double draw_count = std::min(min_draw_count, 1 / (target_error_ * target_error_));
  step_count =
      std::max({step_count, min_sweep_count * config_.samplers.front()->get_traits().cost.steps_per_sweep,
                2.0 * get_stride(), draw_count / config_.shape.superchains.chain_count});
  return static_cast<std::uint32_t>(std::ceil(std::min<double>(step_count, max_run_step_count)));
}

std::uint32_t PrecisionRule::predict_step_count(double relative_error) const {
  const double variance_ratio = std::pow(relative_error / target_error_, 2);
  return clamp_step_count(get_run().window.get_step_count() *
                          std::min(step_count_margin * variance_ratio, max_growth_factor));
}

}  // namespace manychain
