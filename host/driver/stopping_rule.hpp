// What distinguishes one command's run from another's: how long it samples, and how often it may retry.
#pragma once

#include "host/driver/sampler_run.hpp"

namespace manychain {

struct SamplingPolicy {
  std::uint32_t max_attempt_count;  // of each sampler; a failed warm-up memory test retries beyond it
  bool tests_warmup_memory = false;
  double trace_draw_count = 0;            // that the command needs; the diagnostics may trace more
  std::uint32_t trace_step_multiple = 1;  // as in TraceRequest
};

// A rule keeps no state, so that a checkpoint need not store it. If RunOptions::steps is given, the driver
// calls none of the `choose` functions. Their lengths are in turns; see SamplerRun::steps_per_turn.
class StoppingRule {
 public:
  virtual ~StoppingRule() = default;

  virtual SamplingPolicy get_policy() const = 0;

  // The length of the first attempt. Each window still holds the second half of its warm-up.
  virtual std::uint32_t choose_initial_step_count() const = 0;

  // Called for each sampler before the window of its warm-up is discarded.
  virtual void summarise_warmup(SamplerRun& /*run*/) const {}

  // Called when all samplers have reached their target. Returns a higher one, or nothing to end the attempt.
  virtual std::optional<std::uint32_t> choose_extended_step_count() const = 0;

  // The length of the attempt that follows the failed one in `run`.
  virtual std::uint32_t choose_retry_step_count(const SamplerRun& run) const = 0;
};

}  // namespace manychain
