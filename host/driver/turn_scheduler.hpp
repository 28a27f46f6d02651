// Advances a comparison's kernels by equal numbers of steps: one at a time, or concurrently on a GPU.
#pragma once

#include <span>

#include "host/driver/sampler_run.hpp"
#include "host/runtime/thread_pool.hpp"

namespace manychain {

// Where one kernel leaves a GPU partly idle, each gets a host thread, and so a stream. Some turns, the first
// ones among them, still run one kernel at a time, and only those are timed. The order changes no result.
class TurnScheduler {
 public:
  explicit TurnScheduler(std::span<SamplerRun> sampler_runs);

  // The steps of `run` for each one that is counted here. A sampler that runs alone counts its own.
  std::uint32_t get_unit(const SamplerRun& run) const {
    return sampler_runs_.size() > 1 ? run.steps_per_turn : 1;
  }

  // Of the next turn, so that its draws fit in the buffers and enough turns before the target are timed.
  std::uint32_t get_max_step_count() const;

  // Returns whether longer launches would be better. `after_launches` runs before the wait for them, so a
  // reduction in it shares that wait.
  bool run_turn(std::uint32_t step_count, const std::function<void()>& after_launches);

 private:
  bool is_timing_due() const;
  std::uint32_t get_timing_step_limit() const;
  bool run_sequentially(std::uint32_t step_count, const std::function<void()>& after_launches);
  bool run_concurrently(std::uint32_t step_count, const std::function<void()>& after_launches);

  std::span<SamplerRun> sampler_runs_;
  std::optional<ThreadPool> launch_threads_;  // if the kernels may run concurrently
};

}  // namespace manychain
