#include "host/driver/control_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/core/critical_values.hpp"
#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/diagnostics/checks.hpp"
#include "host/diagnostics/summary.hpp"
#include "host/driver/advice.hpp"
#include "host/driver/precision_rule.hpp"
#include "host/driver/run_result.hpp"
#include "host/driver/settings.hpp"

namespace manychain {
namespace {

constexpr double control_false_alarm_rate = 1e-4;
constexpr std::uint32_t control_size_divisor = 4;  // of the chains and of the effective sample size
constexpr double max_control_error = 0.03;         // in posterior sds

// A sampler's estimates of each of the model's quantities, on the scale that is reported.
struct RunEstimates {
  std::vector<TrackedSummary> summaries;
  std::vector<double> resolutions;
  double max_relative_error = 0;  // of any mean, in sds
  double degrees_of_freedom = 0;
};

RunEstimates collect_estimates(const Model& model, const SamplerRun& run) {
  std::vector<Quantity> quantities = model.description().quantities;
  apply_coordinates(run.coordinates, quantities);
  RunEstimates estimates{.degrees_of_freedom = run.batch.get_superchains().count - 1.0};
  for (const Quantity& quantity : quantities) {
    TrackedSummary& summary = estimates.summaries.emplace_back(summarise(run.window, quantity.tracked));
    estimates.max_relative_error = std::fmax(estimates.max_relative_error, summary.mcse / summary.sd);
    summary.mean = quantity.at(summary.mean);
    for (double* spread : {&summary.sd, &summary.sd_error}) *spread *= std::abs(quantity.unit);
    estimates.resolutions.push_back(
        quantity.tracked ? std::abs(quantity.unit) * run.window.get_resolution(*quantity.tracked) : 0);
  }
  return estimates;
}

// Returns the indices of the quantities that differ, by two-sided tests of size `level`. One run may have
// missed a rare value, so each test uses the larger of the two sds, and each run's largest relative error.
std::vector<std::size_t> find_differences(const RunEstimates& actual, const RunEstimates& control,
                                          std::span<const std::optional<HeavyTail>> tails, double level) {
  const auto compute_bound = [&](const RunEstimates& run) {
    return student_t_upper_quantile(level / 2, run.degrees_of_freedom) * run.max_relative_error;
  };
  const double relative_bound = std::hypot(compute_bound(actual), compute_bound(control));
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < tails.size(); ++index) {
    if (tails[index] && !tails[index]->has_mean) continue;
    const TrackedSummary& first = actual.summaries[index];
    const TrackedSummary& second = control.summaries[index];
    const double bound = relative_bound * std::max(first.sd, second.sd) + actual.resolutions[index] +
                         control.resolutions[index] + 1e-12 * std::abs(second.mean);
    // A high kurtosis makes an sd less precise than a mean. The ratio is NaN for a constant or binary
    // quantity.
    const double sd_error_ratio = std::fmax(first.sd_error / first.sd / actual.max_relative_error,
                                            second.sd_error / second.sd / control.max_relative_error);
    const bool tests_sd = !tails[index] && !std::isnan(first.sd_error + second.sd_error);
    if (std::abs(first.mean - second.mean) > bound ||
        (tests_sd && std::abs(first.sd - second.sd) > bound * std::max(1.0, sd_error_ratio)))
      indices.push_back(index);
  }
  return indices;
}

RunOptions make_control_options(const Driver& driver) {
  const RunConfig& config = driver.get_config();
  const double elapsed_seconds = driver.get_monitor().seconds();
  if (elapsed_seconds >= config.deadline) throw TimeLimitExceeded("the control run");
  RunOptions options;
  static_cast<DeviceOptions&>(options) = config.options;
  options.seed = ~config.shape.seed;
  options.chains =
      std::max(min_default_chain_count, config.shape.superchains.chain_count / control_size_divisor);
  options.time_limit = config.deadline < infinity ? config.deadline - elapsed_seconds
                                                  : std::max(default_budget_seconds, elapsed_seconds);
  options.device_memory = config.options.device_memory;
  options.ranks = config.options.ranks;
  if (options.on_progress) {
    options.on_progress = [report = options.on_progress](const Progress& progress) {
      report({"control run: " + progress.phase, progress.fraction});
    };
  }
  return options;
}

std::string describe_differences(const Model& model, std::span<const std::size_t> indices,
                                 const RunEstimates& actual, const RunEstimates& control) {
  std::vector<std::string> names;
  for (const std::size_t index : indices) names.push_back(model.description().quantities[index].name);
  const TrackedSummary& first = actual.summaries[indices.front()];
  const TrackedSummary& second = control.summaries[indices.front()];
  return fmt::format(
      "not converged: the chains from {0} differ from a control run with dispersed starts in {1}. {2} has "
      "mean "
      "{3:.4g} and sd {4:.3g}, against {5:.4g} and {6:.3g}. Give a longer {7}, or leave out {0}.",
      format_option("init"), format_list(names, 5), names.front(), first.mean, first.sd, second.mean,
      second.sd, format_option("warmup"));
}

void run_control(const Driver& driver, Result& result) {
  const RunConfig& config = driver.get_config();
  const std::vector<SamplerRun>& runs = driver.get_state().sampler_runs;
  // Independent draws do not depend on their start.
  const auto first =
      std::ranges::find_if(runs, [](const SamplerRun& run) { return !run.window.has_independent_draws(); });
  if (first == runs.end()) return;
  const double target_error =
      std::clamp(std::sqrt(control_size_divisor) * collect_estimates(config.model, *first).max_relative_error,
                 1e-6, max_control_error);
  const RunOptions options = make_control_options(driver);
  Driver control(config.model, options,
                 {.command = "sample",
                  .samplers = {first->sampler->get_spec().text},
                  .strides = {1},
                  .demand = {.expected_sweeps = 3 / (target_error * target_error)},
                  .may_retry = true});
  control.run_until_finished(PrecisionRule(control, target_error));
  const SamplerRun& control_run = control.get_state().sampler_runs.front();
  if (!control_run.is_warmup_complete || !control_run.diagnostics.has_passed()) {
    return add_failure(result,
                       fmt::format("the chains from {} may cover only part of the posterior. A control run "
                                   "with dispersed starts has {}",
                                   format_option("init"), describe_failed_diagnostics(control, control_run)));
  }
  const RunEstimates expected = collect_estimates(config.model, control_run);
  const std::vector<std::optional<HeavyTail>> tails = find_heavy_tails(
      control_run.get_view(), control.get_config().quantities, control_run.diagnostics.far_field);
  const double level = control_false_alarm_rate / static_cast<double>(2 * tails.size() * runs.size());
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const RunEstimates actual = collect_estimates(config.model, runs[index]);
    const std::vector<std::size_t> indices = find_differences(actual, expected, tails, level);
    if (!indices.empty())
      add_failure(result,
                  config.label_message(index, describe_differences(config.model, indices, actual, expected)));
  }
}

}  // namespace

void compare_with_control_run(const Driver& driver, Result& result) try {
  const auto has_passed = [](const SamplerRun& run) {
    return run.is_warmup_complete && run.diagnostics.has_passed();
  };
  if (!driver.get_config().options.init.empty() &&
      std::ranges::all_of(driver.get_state().sampler_runs, has_passed))
    run_control(driver, result);
} catch (const TimeLimitExceeded&) {
  add_failure(result,
              fmt::format("the time ran out in the control run that checks the chains from {}. Raise {}.",
                          format_option("init"), format_option("time_limit")));
}

}  // namespace manychain
