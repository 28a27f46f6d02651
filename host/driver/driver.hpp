// Advances a RunState through its phases, under a stopping rule.
#pragma once

#include "host/driver/checkpoint.hpp"
#include "host/driver/run_state.hpp"
#include "host/driver/stopping_rule.hpp"

namespace manychain {

class Driver {
 public:
  // Configures the run, and loads its checkpoint if there is one. Throws InputError.
  Driver(const Model& model, const RunOptions& options, const RunRequest& request);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  // Does the work of the current phase, and sets the next one. After Interrupted or TimeLimitExceeded, call
  // `stop`.
  void advance(const StoppingRule& rule);
  void run_until_finished(const StoppingRule& rule);

  // Saves the checkpoint for the last time, and closes the windows if there are estimates.
  void stop();

  const RunConfig& get_config() const { return config_; }
  const RunState& get_state() const { return state_; }
  const Monitor& get_monitor() const { return monitor_; }
  Monitor& get_monitor() { return monitor_; }
  bool is_resumed() const { return is_resumed_; }
  bool is_resumable() const { return checkpoint_.is_resumable(); }

  // Whether all samplers have windows of equal length to estimate from.
  bool has_estimates() const;

  // Whether the options and the remaining time allow turning the window of `run` into warm-up.
  bool can_extend_warmup(const SamplerRun& run) const;

  // Whether R-hat is still too high in a run that has a fixed warm-up and too few chains for superchains.
  bool needs_more_steps_for_rhat() const;

 private:
  void run_tuning();
  void run_warmup(const StoppingRule& rule);
  void run_sampling(const StoppingRule& rule);
  void run_diagnostics(const StoppingRule& rule);

  double get_warmup_deadline(std::size_t sampler_index);
  std::optional<std::uint32_t> get_fixed_warmup(std::size_t sampler_index) const;
  void begin_attempt(SamplerRun& run, std::uint32_t turn_count, const SamplingPolicy& policy);
  bool should_retry(const SamplerRun& run, const SamplingPolicy& policy) const;

  Checkpoint checkpoint_;
  RunConfig config_;
  RunState state_;
  Monitor monitor_;
  std::optional<double> warmup_deadline_;  // shared by one sampler's tuning and warm-up
  bool is_resumed_ = false;
};

}  // namespace manychain
