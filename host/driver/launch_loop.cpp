#include "host/driver/launch_loop.hpp"

#include <algorithm>

#include "host/driver/turn_scheduler.hpp"

namespace manychain {
namespace {

constexpr double trace_lookahead_launch_count = 16;

}  // namespace

bool run_launch_loop(std::span<SamplerRun> sampler_runs, const Monitor& monitor, Checkpoint& checkpoint,
                     double deadline) {
  SamplerRun& first = sampler_runs.front();
  TurnScheduler scheduler(sampler_runs);
  const std::uint32_t unit = scheduler.get_unit(first);
  const std::uint32_t target_count = first.target_step_count / unit;
  std::uint32_t recorded_count = first.batch.get_recorded_step_count() / unit;
  std::uint32_t launch_count = first.launch_step_count;
  for (SamplerRun& run : sampler_runs) {
    if (run.draws) run.draws->check_capacity_for(run.target_step_count);
    launch_count = std::clamp(run.launch_step_count / scheduler.get_unit(run), 1U, launch_count);
  }
  // The trace's spacing covers the next launch but not the target, so that a run that stops early has a full
  // trace too.
  const auto update_trace_spacing = [&] {
    const double horizon = std::max(2.0 * recorded_count, trace_lookahead_launch_count * launch_count);
    for (SamplerRun& run : sampler_runs)
      run.trace.adjust_spacing_for(
          static_cast<std::uint32_t>(std::min<double>(target_count, horizon)) * scheduler.get_unit(run),
          recorded_count * scheduler.get_unit(run));
  };
  update_trace_spacing();
  bool is_in_time = true;
  for (const std::uint32_t reduction_step :
       first.window.get_reduction_steps(target_count, first.batch.get_superchains())) {
    while (recorded_count < reduction_step && is_in_time) {
      const std::uint32_t step_count =
          std::min({launch_count, scheduler.get_max_step_count(), reduction_step - recorded_count});
      recorded_count += step_count;
      const bool is_too_short = scheduler.run_turn(step_count, [&] {
        if (recorded_count < reduction_step) return;
        for (SamplerRun& run : sampler_runs) run.update_window(reduction_step == target_count / 2);
      });
      if (is_too_short && step_count == launch_count) launch_count *= 2;
      first.launch_step_count = launch_count * unit;
      update_trace_spacing();
      checkpoint.note_progress();
      monitor.report(static_cast<double>(recorded_count) / target_count);
      is_in_time = monitor.seconds() < deadline;
    }
  }
  if (recorded_count < target_count) checkpoint.save_last();
  for (SamplerRun& run : sampler_runs) run.close();
  return recorded_count >= target_count;
}

}  // namespace manychain
