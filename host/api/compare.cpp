// The compare command: equally long chains of each sampler, and the variances of their estimates.
#include <algorithm>
#include <cmath>

#include "host/core/spelling.hpp"
#include "host/diagnostics/checks.hpp"
#include "host/diagnostics/conclusions.hpp"
#include "host/driver/comparison_rule.hpp"
#include "host/driver/control_run.hpp"
#include "host/driver/run_result.hpp"
#include "host/driver/settings.hpp"
#include "host/driver/variance_rows.hpp"
#include "host/driver/warnings.hpp"
#include "host/exact/answers.hpp"
#include "manychain/manychain.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t default_comparison_chain_count = 4096;
constexpr double expected_sweeps_per_chain = 500;
// On a predicted number of chains. A squared width is itself estimated from 128 superchains, to 9%, and the
// widest of all ratios counts: of comparisons with 9 ratios, 2% need another round, and 20% would at 1.2.
constexpr double chain_count_margin = 1.3;

CompareOptions resolve_compare_options(CompareOptions options) {
  if (options.record_cost && !(*options.record_cost >= 0 && *options.record_cost <= 1e9))
    throw InputError(format_option("record_cost") + " must be from 0 to 1e9 steps");
  if (options.ratio_precision && !(*options.ratio_precision >= 0.001 && *options.ratio_precision <= 1))
    throw InputError(format_option("ratio_precision") + " must be from 0.001 to 1");
  if (options.thin.empty()) {
    options.thin =
        options.record_cost ? std::vector<std::uint32_t>{1, 2, 3, 5, 10, 20, 50, 100} : std::vector{1U};
    std::erase_if(options.thin, [&](std::uint32_t stride) {
      return stride > std::max(1U, options.steps.value_or(stride));
    });
  }
  return options;
}

// Warns where a variance's bias may be half of its interval's half-width.
void check_chain_length(const Driver& driver, const ComparisonRule& rule, CompareResult& result) {
  const RunConfig& config = driver.get_config();
  const std::uint32_t min_step_count = std::ranges::min(result.run.kernels, {}, &KernelRun::steps).steps;
  if (min_step_count < std::ranges::max(config.request.strides))
    add_failure(result, describe_empty_strides(min_step_count));
  for (std::size_t index = 0; index < config.samplers.size(); ++index) {
    const SamplerRun& run = driver.get_state().sampler_runs[index];
    const std::uint32_t step_count = result.run.kernels[index].steps;
    const double time = std::max(rule.find_max_autocorrelation_time(run), run.warmup_autocorrelation_time);
    const double required_step_count = rule.get_required_length() * time;
    if (step_count >= required_step_count / 2) continue;
    result.warnings.push_back(config.label_message(
        index, describe_short_chains(step_count, time, rule.round_up_step_count(required_step_count))));
  }
}

// The samplers share one target, so the draws of the first represent all.
void check_tails(const RunConfig& config, const SamplerRun& first_run, CompareResult& result) {
  const std::vector<std::optional<HeavyTail>> tails =
      find_heavy_tails(first_run.get_view(), config.quantities, first_run.diagnostics.far_field);
  std::vector<std::string> names;
  for (std::size_t index = 0; index < tails.size(); ++index) {
    if (tails[index]) names.push_back(config.quantities[index].name);
  }
  if (!names.empty()) add_failure(result, describe_undefined_variances(names));
}

CompareResult estimate_variances(Driver& driver, const CompareOptions& options) {
  const RunConfig& config = driver.get_config();
  const RunState& state = driver.get_state();
  const ComparisonRule rule(driver);
  CompareResult result;
  run_or_stop(driver, result, [&] {
    driver.run_until_finished(rule);
    compare_with_control_run(driver, result);
  });
  result.record_cost = options.record_cost.value_or(no_value);
  const TableRequest table{config.samplers, config.quantities, options.thin, options.record_cost};
  driver.has_estimates() ? add_variance_rows(state.sampler_runs, table, result)
                         : add_empty_rows(table, result);
  add_run_record(driver, result);
  if (result.converged) check_chain_length(driver, rule, result);
  if (state.phase == Phase::finished) check_tails(config, state.sampler_runs.front(), result);
  return result;
}

void add_conclusions(Driver& driver, const CompareOptions& options, bool with_exact_answers,
                     CompareResult& result) {
  if (result.is_partial || !driver.has_estimates()) return;
  const RunConfig& config = driver.get_config();
  run_or_stop(driver, result, [&] {
    if (with_exact_answers) {
      add_exact_results(config.model, options, config.samplers, config.quantities, driver.get_monitor(),
                        config.deadline, result);
    }
    result.conclusions = make_conclusions(config.samplers, options.thin, result);
    add_plots(driver, result);
  });
}

// Returns the relative half-width of the widest ratio's interval, and the name of its quantity.
std::pair<double, std::string> find_widest_ratio(const CompareResult& result) {
  std::pair<double, std::string> widest{0, ""};
  for (const VarianceRow& row : result.rows) {
    const double width = row.ratio.high / row.ratio.value - 1;
    if (width > widest.first) widest = {width, row.quantity};
  }
  return widest;
}

std::uint32_t round_up_chain_count(double chain_count) {
  return static_cast<std::uint32_t>(
      std::clamp<double>(std::ceil(chain_count_margin * chain_count / 512) * 512, 1024, max_chain_count));
}

}  // namespace

// Chains cannot join a finished run, so a run that misses `ratio_precision` is repeated with more of them.
CompareResult compare(const Model& model, const CompareOptions& given_options) {
  CompareOptions options = resolve_compare_options(given_options);
  const double time_limit = get_time_limit(options);
  std::uint32_t chain_count = options.ratio_precision
                                  ? round_up_chain_count(estimate_chain_count(*options.ratio_precision))
                                  : default_comparison_chain_count;
  const Stopwatch stopwatch;
  for (bool is_first_round = true;; is_first_round = false) {
    Driver driver(model, options,
                  {.command = "compare",
                   .samplers = options.kernels,
                   .strides = options.thin,
                   .demand = {chain_count * expected_sweeps_per_chain, chain_count,
                              options.ratio_precision ? chain_count : 0},
                   .may_resume = is_first_round});
    const RunConfig& config = driver.get_config();
    const bool with_exact_answers =
        should_compute_exact_results(model, options, config.samplers, config.quantities.size());
    CompareResult result = estimate_variances(driver, options);
    options.seed = result.run.seed;
    chain_count = std::max(chain_count, result.run.chains);  // a checkpoint may be from a later round
    const auto [width, name] = find_widest_ratio(result);
    if (result.converged && width > options.ratio_precision.value_or(infinity)) {
      const std::uint32_t required_count = round_up_chain_count(
          chain_count * std::pow(std::log1p(width) / std::log1p(*options.ratio_precision), 2));
      const double remaining_seconds = time_limit - stopwatch.seconds();
      const bool can_grow =
          !options.chains && result.run.chains == chain_count && required_count > chain_count;
      if (can_grow && result.run.total_seconds * required_count / chain_count < remaining_seconds) {
        if (remaining_seconds < infinity) options.time_limit = remaining_seconds;
        chain_count = required_count;
        continue;
      }
      add_failure(result, describe_imprecise_ratio(name, width, *options.ratio_precision, required_count));
    }
    add_conclusions(driver, options, with_exact_answers, result);
    result.run.total_seconds = stopwatch.seconds();
    return result;
  }
}

}  // namespace manychain
