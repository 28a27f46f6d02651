#include "host/driver/driver.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/random_source.hpp"
#include "host/diagnostics/checks.hpp"
#include "host/driver/launch_loop.hpp"
#include "host/driver/plots.hpp"
#include "host/driver/settings.hpp"

namespace manychain {
namespace {

constexpr double warmup_time_fraction = 2.0 / 3;
constexpr std::uint32_t initial_warmup_sweep_count = 4;
constexpr double gradient_check_draw_count = 8192;
constexpr std::uint32_t wrong_sampler_attempt_count = 3;  // that confirm the finding

}  // namespace

Driver::Driver(const Model& model, const RunOptions& options, const RunRequest& request)
    : checkpoint_(options, [this](Archive& archive) { state_.serialize(archive, config_); }),
      config_(configure_run(
          model, options, request,
          request.has_default_sampler ? read_saved_default(checkpoint_, model) : std::nullopt)) {
  if (options.checkpoint) state_.settings = compute_run_settings(config_);
  is_resumed_ = config_.request.may_resume && checkpoint_.load();
  if (const std::optional<DrawOptions>& draws = config_.request.draws; draws && !is_resumed_) {
    const std::uint32_t draws_per_chain = options.steps.value_or(0) / config_.request.strides.front();
    const std::uint32_t chain_count = config_.shape.superchains.chain_count;
    check_draw_capacity(*draws,
                        1.0 * draws_per_chain * std::min(chain_count, draws->chains.value_or(chain_count)),
                        config_.quantities.size());
  }
  monitor_ = Monitor(options, config_.deadline, config_.setup_seconds);
}

void Driver::advance(const StoppingRule& rule) {
  if (config_.setup_timeout) std::rethrow_exception(config_.setup_timeout);
  switch (state_.phase) {
    case Phase::tuning:
      return run_tuning();
    case Phase::warmup:
      return run_warmup(rule);
    case Phase::sampling:
      return run_sampling(rule);
    case Phase::diagnostics:
      return run_diagnostics(rule);
    case Phase::finished:
    case Phase::stopped:
      return;
  }
}

void Driver::run_until_finished(const StoppingRule& rule) {
  while (state_.phase < Phase::finished) advance(rule);
}

void Driver::stop() {
  checkpoint_.save_last();
  if (has_estimates()) std::ranges::for_each(state_.sampler_runs, &SamplerRun::close);
  for (SamplerRun& run : state_.sampler_runs) run.diagnostics = {};
  state_.phase = Phase::stopped;
}

void Driver::run_tuning() {
  const auto index = static_cast<std::uint32_t>(state_.sampler_runs.size());
  const Sampler& sampler = *config_.samplers[index];
  const BatchShape& shape = config_.shape;
  const std::optional<std::uint32_t> fixed_warmup = get_fixed_warmup(index);
  // Too few chains cannot show convergence, so they are selected from a larger batch after its warm-up.
  const kernels::Superchains superchains =
      config_.has_superchains() || fixed_warmup ? shape.superchains : group_chains(min_default_chain_count);
  const Stopwatch stopwatch;
  monitor_.begin(config_.label_message(index, "tuning"));
  PreparedSampler prepared =
      sampler.prepare({config_.device, shape.precision, shape.seed, index, superchains.count, monitor_,
                       get_warmup_deadline(index), config_.request.may_retry});
  Coordinates& coordinates = prepared.coordinates;
  // All samplers use the first one's units, which follow from its tuning, possibly on another machine.
  const Coordinates& first = index == 0 ? coordinates : state_.sampler_runs.front().coordinates;
  if (coordinates.offsets != first.offsets || coordinates.units != first.units) {
    coordinates.offsets = first.offsets;
    coordinates.units = first.units;
    prepared.sampler.model = sampler.upload(coordinates, config_.device, shape.precision);
  }
  if (!config_.initial_points.empty())
    prepared.starts = config_.make_starts(sampler, coordinates, superchains.chain_count);
  const double tuning_seconds = stopwatch.seconds();
  SamplerRun& run =
      state_.add_sampler_run(config_, prepared.sampler, std::move(coordinates), superchains, prepared.starts);
  run.tuning_seconds = tuning_seconds;
  run.restart(fixed_warmup.value_or(initial_warmup_sweep_count * sampler.get_traits().cost.steps_per_sweep));
  state_.phase = Phase::warmup;
  checkpoint_.note_progress();
}

// Unless its length is fixed, the warm-up doubles until its second half passes the checks.
void Driver::run_warmup(const StoppingRule& rule) {
  const auto index = static_cast<std::uint32_t>(state_.sampler_runs.size() - 1);
  SamplerRun& run = state_.sampler_runs.back();
  const bool is_fixed = get_fixed_warmup(index).has_value();
  monitor_.begin(config_.label_message(index, "warm-up"));
  while (run_launch_loop({&run, 1}, monitor_, checkpoint_,
                         is_fixed ? config_.deadline : get_warmup_deadline(index))) {
    const bool is_checked = !is_fixed && run.window.get_first_step() > 0;
    if (is_checked) run.warmup_diagnostics = check_warmup(run.get_view());
    run.is_warmup_complete = is_fixed || (is_checked && run.warmup_diagnostics.has_passed());
    if (run.is_warmup_complete || run.batch.get_total_step_count() > max_run_step_count / 2) break;
    run.restart(run.batch.get_total_step_count());
  }
  warmup_deadline_.reset();
  const std::uint32_t chain_count = config_.shape.superchains.chain_count;
  if (run.batch.get_superchains().chain_count != chain_count)
    run.batch = run.batch.fork_evenly(chain_count, get_stream_id(StreamPurpose::chains, index));

  state_.phase = index + 1 < config_.samplers.size() ? Phase::tuning : Phase::sampling;
  if (state_.phase == Phase::tuning) return;
  const std::uint32_t step_count =
      config_.options.steps ? *config_.options.steps : rule.choose_initial_step_count();
  for (SamplerRun& sampler_run : state_.sampler_runs) {
    rule.summarise_warmup(sampler_run);
    begin_attempt(sampler_run, step_count, rule.get_policy());
  }
}

void Driver::run_sampling(const StoppingRule& rule) {
  monitor_.begin("sampling");
  // The launch loop needs equal turn counts, so samplers that retry first reach the others, with no deadline.
  const std::uint32_t turn_count = state_.get_recorded_turn_count();
  for (SamplerRun& run : state_.sampler_runs) {
    const std::uint32_t recorded_count = turn_count * run.steps_per_turn;
    if (run.batch.get_recorded_step_count() == recorded_count) continue;
    const std::uint32_t target_step_count = std::exchange(run.target_step_count, recorded_count);
    run_launch_loop({&run, 1}, monitor_, checkpoint_, infinity);
    run.target_step_count = target_step_count;
  }
  const bool may_extend =
      run_launch_loop(state_.sampler_runs, monitor_, checkpoint_, config_.deadline) && !config_.options.steps;
  if (const auto step_count = may_extend ? rule.choose_extended_step_count() : std::nullopt) {
    for (SamplerRun& run : state_.sampler_runs) run.target_step_count = *step_count * run.steps_per_turn;
    return;
  }
  checkpoint_.save();
  state_.phase = Phase::diagnostics;
}

void Driver::run_diagnostics(const StoppingRule& rule) {
  const SamplingPolicy policy = rule.get_policy();
  for (std::size_t index = 0; index < config_.samplers.size(); ++index) {
    SamplerRun& run = state_.sampler_runs[index];
    if (run.window.has_independent_draws()) continue;
    monitor_.begin(config_.label_message(index, "the tests of convergence"));
    const CheckOptions options{.has_fixed_warmup = config_.options.warmup.has_value(),
                               .is_warmup_complete = run.is_warmup_complete,
                               .tests_warmup_memory = policy.tests_warmup_memory,
                               .deadline = config_.deadline};
    run.diagnostics = run_all_checks(run.get_view(), options, monitor_);
  }
  state_.phase = Phase::finished;
  for (SamplerRun& run : state_.sampler_runs) {
    if (!should_retry(run, policy)) continue;
    state_.phase = Phase::sampling;
    begin_attempt(run, config_.options.steps ? *config_.options.steps : rule.choose_retry_step_count(run),
                  policy);
  }
}

bool Driver::should_retry(const SamplerRun& run, const SamplingPolicy& policy) const {
  const Diagnostics& diagnostics = run.diagnostics;
  if (diagnostics.has_passed() || diagnostics.has_model_error() || !can_extend_warmup(run)) return false;
  if (diagnostics.target_error == TargetError::wrong_sampler &&
      run.attempt_count >= wrong_sampler_attempt_count)
    return false;
  return run.attempt_count < policy.max_attempt_count || !diagnostics.unmixed.empty();
}

void Driver::begin_attempt(SamplerRun& run, std::uint32_t turn_count, const SamplingPolicy& policy) {
  // The trace always has enough draws for plots, so that requesting them changes no result.
  TraceRequest trace{std::max(policy.trace_draw_count, density_draw_count),
                     run.batch.get_first_measured_slot(), policy.trace_step_multiple};
  if (run.evaluator) {
    // The gradient check gains power with each attempt, so that a real error cannot pass through repetition.
    trace.draws = std::max(trace.draws, gradient_check_draw_count * std::exp2(run.attempt_count));
    trace.first_slot = 0;
  }
  ++run.attempt_count;
  add_draw_spool(config_, run);
  run.restart(turn_count * run.steps_per_turn, trace);
}

// The remaining samplers share the remaining warm-up time. That is finite even if the run's length is fixed.
double Driver::get_warmup_deadline(std::size_t sampler_index) {
  if (!warmup_deadline_) {
    const double end = warmup_time_fraction * config_.options.time_limit.value_or(default_budget_seconds);
    warmup_deadline_ = std::lerp(monitor_.seconds(), end,
                                 1.0 / static_cast<double>(config_.samplers.size() - sampler_index));
  }
  return *warmup_deadline_;
}

std::optional<std::uint32_t> Driver::get_fixed_warmup(std::size_t sampler_index) const {
  const std::optional<std::uint32_t>& warmup = config_.options.warmup;
  return config_.samplers[sampler_index]->get_traits().cost.is_independent ? warmup.value_or(0) : warmup;
}

bool Driver::has_estimates() const {
  const std::uint32_t turn_count = state_.get_recorded_turn_count();
  const auto has_window = [&](const SamplerRun& run) {
    return run.batch.get_recorded_step_count() == turn_count * run.steps_per_turn &&
           (run.attempt_count > 0 || config_.samplers.size() == 1);
  };
  return turn_count > 0 && state_.sampler_runs.size() == config_.samplers.size() &&
         std::ranges::all_of(state_.sampler_runs, has_window);
}

bool Driver::can_extend_warmup(const SamplerRun& run) const {
  return !config_.options.warmup && run.is_warmup_complete &&
         run.batch.get_total_step_count() < max_run_step_count &&
         monitor_.seconds() + 2.5 * run.timer.seconds() < config_.deadline;
}

bool Driver::needs_more_steps_for_rhat() const {
  const auto has_high_rhat = [](const SamplerRun& run) {
    return !run.window.has_independent_draws() &&
           !check_convergence(run.window, run.batch.get_workers()).disagreeing.empty();
  };
  return !config_.has_superchains() && config_.options.warmup &&
         std::ranges::any_of(state_.sampler_runs, has_high_rhat);
}

}  // namespace manychain
