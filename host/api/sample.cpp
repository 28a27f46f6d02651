// The sample command: summaries of a posterior, to a requested precision.
#include <algorithm>
#include <cmath>

#include "host/core/quantiles.hpp"
#include "host/core/spelling.hpp"
#include "host/diagnostics/checks.hpp"
#include "host/diagnostics/summary.hpp"
#include "host/driver/advice.hpp"
#include "host/driver/control_run.hpp"
#include "host/driver/precision_rule.hpp"
#include "host/driver/run_result.hpp"
#include "host/driver/spooled_draws.hpp"
#include "host/driver/warnings.hpp"
#include "manychain/manychain.hpp"

namespace manychain {
namespace {

RunRequest make_sample_request(const SampleOptions& options) {
  if (!(options.mcse >= 1e-6 && options.mcse <= 1))
    throw InputError(format_option("mcse") + " must be from 1e-6 to 1");
  if (options.draws && options.draws->chains == 0)
    throw InputError(format_option("draws.chains") + " must be at least 1");
  return {.command = "sample",
          .samplers = options.kernel ? std::vector{*options.kernel} : std::vector<std::string>(),
          .strides = {options.thin.value_or(1)},
          .demand = {.expected_sweeps = 3 / (options.mcse * options.mcse)},
          .draws = options.draws,
          .has_default_stride = !options.thin,
          .has_default_sampler = !options.kernel,
          .may_retry = !options.warmup && !options.steps};
}

Quantiles estimate_quantiles(const SamplerRun& run, const Quantity& quantity, double mean) {
  if (run.window.statistics().is_indicator(*quantity.tracked)) return compute_indicator_quantiles(mean);
  Quantiles quantiles = compute_quantiles(run.trace.get_draws(*quantity.tracked));
  for (double& quantile : quantiles) quantile = quantity.at(quantile);
  return quantiles;
}

QuantitySummary summarise_quantity(const SamplerRun& run, const Quantity& quantity,
                                   std::uint32_t stride_index) {
  const TrackedSummary tracked = summarise(run.window, quantity.tracked, stride_index);
  const double mean = quantity.at(tracked.mean);
  const Quantiles quantiles =
      tracked.constant ? Quantiles{mean, mean, mean} : estimate_quantiles(run, quantity, mean);
  return {.name = quantity.name,
          .mean = mean,
          .sd = std::abs(quantity.unit) * tracked.sd,
          .mcse = std::abs(quantity.unit) * tracked.mcse,
          .ess = tracked.mcse > 0 ? std::pow(tracked.sd / tracked.mcse, 2) : no_value,
          .rhat = std::isfinite(tracked.rhat) ? tracked.rhat : no_value,
          .q05 = quantiles[0],
          .q50 = quantiles[1],
          .q95 = quantiles[2],
          .constant = tracked.constant};
}

// A value of probability 3 / n is missed by n independent draws once in 20 runs. An unseen value is assumed
// to mix no faster than the slowest quantity, and each chain counts as at least one draw.
void bound_unseen_values(const RunConfig& config, const Window& window, std::uint32_t stride_index,
                         SampleResult& result) {
  const double chain_count = result.run.chains;
  double draw_count = infinity;
  for (const QuantitySummary& summary : result.quantities) draw_count = std::fmin(draw_count, summary.ess);
  const double kept_count = chain_count * window.statistics().get_kept_count(stride_index);
  if (window.has_independent_draws()) draw_count = kept_count;
  draw_count = draw_count < infinity ? std::max(std::min(draw_count, kept_count), chain_count) : chain_count;
  for (std::size_t index = 0; index < result.quantities.size(); ++index) {
    QuantitySummary& summary = result.quantities[index];
    const std::optional<std::uint32_t> tracked = config.quantities[index].tracked;
    if (!summary.constant || !tracked) continue;
    summary.unseen_bound = std::min(1.0, 3 / draw_count);
    if (window.statistics().is_indicator(*tracked)) summary.mcse = 1 / draw_count;
  }
}

void remove_undefined_moments(const RunConfig& config, const SamplerRun& run, SampleResult& result) {
  const std::vector<std::optional<HeavyTail>> tails =
      find_heavy_tails(run.get_view(), config.quantities, run.diagnostics.far_field);
  for (const bool has_mean : {false, true}) {
    std::vector<std::string> names;
    for (std::size_t index = 0; index < tails.size(); ++index) {
      if (!tails[index] || tails[index]->has_mean != has_mean) continue;
      QuantitySummary& summary = result.quantities[index];
      summary.undefined_reason = describe_heavy_tail(*tails[index]);
      summary.sd = summary.ess = no_value;
      if (!has_mean) summary.mean = summary.mcse = no_value;
      names.push_back(summary.name);
    }
    if (!names.empty()) result.warnings.push_back(describe_undefined_moments(names, has_mean));
  }
}

void check_precision(const SamplerRun& run, const QuantityError& max_error, double target_error,
                     SampleResult& result) {
  if (max_error.relative_error <= target_error) return;
  const std::uint32_t tracked = *max_error.quantity->tracked;
  const std::string cause =
      explain_slow_mixing(*run.sampler, summarise(run.window, tracked).autocorrelation_time, {tracked});
  add_failure(result, describe_imprecise_mean(max_error, target_error, cause));
}

}  // namespace

SampleResult sample(const Model& model, const SampleOptions& options) {
  Driver driver(model, options, make_sample_request(options));
  const PrecisionRule rule(driver, options.mcse);
  const RunConfig& config = driver.get_config();
  SampleResult result;
  run_or_stop(driver, result, [&] {
    driver.run_until_finished(rule);
    compare_with_control_run(driver, result);
    add_plots(driver, result);
  });
  result.thin = rule.get_stride();
  add_run_record(driver, result);
  for (const Quantity& quantity : config.quantities) result.quantities.push_back({quantity.name});
  const std::vector<SamplerRun>& runs = driver.get_state().sampler_runs;
  if (options.draws && !result.is_partial && !(driver.has_estimates() && runs.front().draws))
    result.warnings.emplace_back(missing_draws_warning);
  if (!driver.has_estimates()) return result;

  const SamplerRun& run = runs.front();
  const std::uint32_t stride_index = rule.get_stride_index();
  config.device.workers->for_each(result.quantities.size(), 1, [&](std::size_t index) {
    result.quantities[index] = summarise_quantity(run, config.quantities[index], stride_index);
  });
  bound_unseen_values(config, run.window, stride_index, result);
  remove_undefined_moments(config, run, result);
  if (run.draws) result.draws = make_draws(run.draws, run.batch);
  result.run.total_seconds = driver.get_monitor().seconds();
  if (result.converged && !options.steps)
    check_precision(run, rule.find_max_error(stride_index), options.mcse, result);
  return result;
}

}  // namespace manychain
