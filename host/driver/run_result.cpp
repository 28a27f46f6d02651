#include "host/driver/run_result.hpp"

#include <algorithm>
#include <cmath>

#include "host/diagnostics/tempering.hpp"
#include "host/driver/advice.hpp"
#include "host/driver/plots.hpp"
#include "host/driver/warnings.hpp"

namespace manychain {
namespace {

KernelRun make_sampler_record(const SamplerRun& run) {
  const ChainStatistics& statistics = run.window.statistics();
  const double divergence_count =
      statistics.compute_mean_sum(kernels::SumLayout::divergences_slot) * statistics.superchains.chain_count;
  KernelRun record{.kernel = run.sampler->get_spec().text,
                   .warmup = run.window.get_first_step(),
                   .is_weighted = run.batch.get_layout().is_weighted,
                   .move_rate = statistics.compute_mean_per_step(kernels::SumLayout::moves_slot),
                   .stuck_rate = statistics.compute_mean_per_step(kernels::SumLayout::stalled_slot),
                   .divergences = static_cast<std::uint64_t>(std::llround(divergence_count)),
                   .tuning_seconds = run.tuning_seconds,
                   .warmup_seconds = run.discarded_seconds,
                   .sampling_seconds = run.timer.estimate_solo_seconds(),
                   .steps = run.window.get_step_count(),
                   .steps_per_sweep = run.sampler->get_traits().cost.steps_per_sweep};
  if (!run.coordinates.ladder.inverse_temperatures.empty())
    record.tempering = summarise_tempering(run.window, run.coordinates.ladder);
  run.sampler->report_parameters(run.batch.get_parameters(), record);
  const kernels::SamplerEntry& entry = run.batch.get_entry();
  for (std::uint32_t index = 0; index < entry.statistic_count; ++index) {
    record.statistics.push_back({entry.statistic_names[index],
                                 statistics.compute_mean_per_step(statistics.layout.statistic_slot(index))});
  }
  if (!run.coordinates.metric.is_identity()) record.metric = run.coordinates.metric.get_kind();
  return record;
}

void fill_run_record(const Driver& driver, RunRecord& record) {
  const RunConfig& config = driver.get_config();
  const std::vector<SamplerRun>& runs = driver.get_state().sampler_runs;
  const bool has_estimates = driver.has_estimates();
  record.model = config.model.description().name;
  record.facts = config.model.description().notes.facts;
  if (const std::size_t count = config.initial_points.size(); count > 0)
    record.facts.push_back({"init", count == 1 ? "1 given start" : std::to_string(count) + " given starts"});
  if (config.default_sampler && !config.default_sampler->reason.empty())
    record.facts.push_back(
        {"kernel", config.samplers.front()->get_spec().text + ", because " + config.default_sampler->reason});
  record.device = config.device.is_gpu ? "gpu" : "cpu";
  record.backend = config.device.name;
  record.precision = config.shape.precision == Precision::mixed ? "mixed" : "double";
  const kernels::Superchains superchains =
      has_estimates ? runs.front().batch.get_superchains() : config.shape.superchains;
  record.chains = superchains.chain_count;
  record.superchains = superchains.count;
  record.steps = has_estimates ? runs.front().window.get_step_count() : 0;
  record.seed = config.shape.seed;
  record.ranks = config.get_rank_count();
  record.is_resumed = driver.is_resumed();
  for (std::size_t index = 0; index < config.samplers.size(); ++index) {
    record.kernels.push_back(has_estimates ? make_sampler_record(runs[index])
                                           : KernelRun{config.samplers[index]->get_spec().text});
    record.warmup = std::max(record.warmup, record.kernels.back().warmup);
    if (has_estimates) record.sampling_seconds += runs[index].timer.seconds();
  }
  record.total_seconds = driver.get_monitor().seconds();
}

}  // namespace

void run_or_stop(Driver& driver, Result& result, const std::function<void()>& work) try {
  work();
} catch (const Interrupted& interruption) {
  driver.stop();
  if (!driver.has_estimates()) throw Interrupted(describe_interruption(driver, interruption));
  result.is_partial = true;
  add_failure(result, describe_interruption(driver, interruption));
} catch (const TimeLimitExceeded& timeout) {
  driver.stop();
  add_failure(result, describe_timeout(driver, timeout));
}

void add_run_record(const Driver& driver, Result& result) {
  const RunConfig& config = driver.get_config();
  const RunState& state = driver.get_state();
  fill_run_record(driver, result.run);
  result.warnings.insert_range(result.warnings.begin(), config.model.description().notes.warnings);
  result.warnings.insert_range(result.warnings.begin(), config.device_warnings);
  const bool is_finished = state.phase == Phase::finished;
  for (std::size_t index = 0; index < state.sampler_runs.size(); ++index) {
    const SamplerRun& run = state.sampler_runs[index];
    if (is_finished && !(run.is_warmup_complete && run.diagnostics.has_passed()))
      add_failure(result, config.label_message(index, describe_failed_diagnostics(driver, run)));
    if (const std::optional<Tempering>& tempering = result.run.kernels[index].tempering;
        tempering && std::isnan(tempering->log_partition))
      result.warnings.push_back(config.label_message(index, missing_log_partition_warning));
    if (const std::uint64_t count = result.run.kernels[index].divergences; count > 0)
      result.warnings.push_back(config.label_message(index, describe_divergences(count)));
  }
  if (is_finished && result.run.steps < config.options.steps)
    add_failure(result, describe_missing_steps(result.run.steps, *config.options.steps));
  if (driver.is_resumable()) result.warnings.emplace_back(resume_hint);
}

void add_plots(Driver& driver, Result& result) {
  const RunConfig& config = driver.get_config();
  if (!config.options.with_plots) return;
  Monitor& monitor = driver.get_monitor();
  monitor.begin("plots");
  try {
    for (std::size_t index = 0; index < config.samplers.size(); ++index) {
      const double time_budget =
          monitor.get_seconds_to_cutoff() / static_cast<double>(config.samplers.size() - index + 1);
      result.plots.append_range(
          make_plots(driver.get_state().sampler_runs[index], config.quantities, monitor, time_budget));
    }
  } catch (const TimeLimitExceeded& timeout) {
    result.warnings.push_back(describe_missing_plots(timeout));
  }
}

void add_failure(Result& result, std::string warning) {
  result.converged = false;
  result.warnings.push_back(std::move(warning));
}

}  // namespace manychain
