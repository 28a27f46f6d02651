#include "host/driver/turn_scheduler.hpp"

#include <algorithm>
#include <ranges>

namespace manychain {
namespace {

constexpr double launch_seconds = 0.1;
constexpr double launch_to_copy_ratio = 5;  // of times, where chains run in waves
constexpr std::uint32_t min_timed_turn_count = 8;
constexpr double timed_step_fraction = 1.0 / 8;
constexpr double min_timed_launch_seconds = 2e-3;  // so that a launch's latency is about 1% of it

DrawBuffers get_draw_buffers(const SamplerRun& run) {
  return {run.trace.get_draw_buffer(), run.draws ? run.draws->get_draw_buffer() : kernels::DrawBuffer()};
}

void store_draws(SamplerRun& run, LaunchResult& result) {
  run.trace.add_draws(result.draws[0]);
  if (run.draws) run.draws->add_draws(std::move(result.draws[1]));
}

}  // namespace

TurnScheduler::TurnScheduler(std::span<SamplerRun> sampler_runs) : sampler_runs_(sampler_runs) {
  const auto benefits = [](const SamplerRun& run) { return run.batch.benefits_from_concurrency(); };
  if (sampler_runs.size() > 1 && std::ranges::all_of(sampler_runs, benefits))
    launch_threads_.emplace(sampler_runs.size());
}

bool TurnScheduler::is_timing_due() const {
  return std::ranges::any_of(sampler_runs_, [](const SamplerRun& run) {
    return run.timer.get_solo_launch_count() < min_timed_turn_count ||
           run.timer.get_solo_step_count() < timed_step_fraction * run.batch.get_recorded_step_count();
  });
}

std::uint32_t TurnScheduler::get_max_step_count() const {
  std::uint32_t step_count = get_timing_step_limit();
  for (const SamplerRun& run : sampler_runs_)
    step_count = std::min(
        step_count, std::max(1U, run.batch.get_max_launch_step_count(get_draw_buffers(run)) / get_unit(run)));
  return step_count;
}

std::uint32_t TurnScheduler::get_timing_step_limit() const {
  const std::uint32_t target = sampler_runs_.front().target_step_count / get_unit(sampler_runs_.front());
  if (sampler_runs_.size() == 1) return target;
  const std::uint32_t max_step_count = std::max(1U, target / min_timed_turn_count);
  if (!launch_threads_ || !is_timing_due()) return max_step_count;
  double step_count = timed_step_fraction * max_step_count;
  for (const SamplerRun& run : sampler_runs_) {
    if (run.timer.get_solo_launch_count() > 0)
      step_count =
          std::max(step_count, min_timed_launch_seconds / run.timer.get_seconds_per_step() / get_unit(run));
  }
  return static_cast<std::uint32_t>(std::clamp<double>(step_count, 1, max_step_count));
}

bool TurnScheduler::run_turn(std::uint32_t step_count, const std::function<void()>& after_launches) {
  return launch_threads_ && !is_timing_due() ? run_concurrently(step_count, after_launches)
                                             : run_sequentially(step_count, after_launches);
}

bool TurnScheduler::run_sequentially(std::uint32_t step_count, const std::function<void()>& after_launches) {
  std::vector<Future<LaunchResult>> launches;
  for (SamplerRun& run : sampler_runs_) {
    launches.push_back(run.batch.launch(step_count * get_unit(run), get_draw_buffers(run)));
    if (run.draws) run.draws->drain();  // the previous turn's, while a GPU runs this one
  }
  after_launches();
  double max_seconds = 0;
  double max_copy_seconds = 0;
  for (auto&& [run, launch] : std::views::zip(sampler_runs_, launches)) {
    LaunchResult result = launch.get();
    run.timer.add(step_count * get_unit(run), result.seconds);
    store_draws(run, result);
    max_seconds = std::max(max_seconds, result.seconds);
    max_copy_seconds = std::max(max_copy_seconds, result.copy_seconds);
  }
  return max_seconds < std::max(launch_seconds / 2, launch_to_copy_ratio * max_copy_seconds);
}

bool TurnScheduler::run_concurrently(std::uint32_t step_count, const std::function<void()>& after_launches) {
  sampler_runs_.front().batch.synchronize();  // the other threads' streams do not wait for this one
  std::vector<LaunchResult> results(sampler_runs_.size());
  const Stopwatch stopwatch;
  launch_threads_->for_each(results.size(), 1, [&](std::size_t index) {
    SamplerRun& run = sampler_runs_[index];
    results[index] = run.batch.launch(step_count * get_unit(run), get_draw_buffers(run)).get();
  });
  const double seconds = stopwatch.seconds();
  double total_cost = 0;
  for (const SamplerRun& run : sampler_runs_) total_cost += run.timer.get_seconds_per_step() * get_unit(run);
  for (auto&& [run, result] : std::views::zip(sampler_runs_, results)) {
    run.timer.add_concurrent(step_count * get_unit(run),
                             seconds * run.timer.get_seconds_per_step() * get_unit(run) / total_cost);
    store_draws(run, result);
  }
  after_launches();
  return seconds < launch_seconds / 2;
}

}  // namespace manychain
