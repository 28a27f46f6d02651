// The state of a run, which with its configuration determines how it continues. A checkpoint is a serialized
// RunState, so a run can stop between any two launches.
#pragma once

#include "host/driver/run_settings.hpp"
#include "host/driver/sampler_run.hpp"

namespace manychain {

// The samplers pass through the first two phases one at a time, and through the others together. Only the
// first three occur in a checkpoint: a resumed run decides again whether it has sampled enough.
enum class Phase {
  tuning,       // of the first sampler that has no SamplerRun
  warmup,       // of the last SamplerRun
  sampling,     // until the stopping rule asks for no more steps
  diagnostics,  // leads back to sampling if some sampler retries
  finished,     // every SamplerRun has its final diagnostics
  stopped       // by an interrupt or a timeout, with no diagnostics
};

struct RunState {
  Phase phase = Phase::tuning;
  RunSettings settings{};  // empty if the run has no checkpoint
  std::vector<SamplerRun> sampler_runs{};

  // Creates the next sampler's chains, and gives the quantities in `config` the units of `coordinates`.
  SamplerRun& add_sampler_run(RunConfig& config, const DeviceSampler& device_sampler, Coordinates coordinates,
                              kernels::Superchains superchains, const std::vector<Start>& starts);

  // The largest number of turns that any sampler has recorded.
  std::uint32_t get_recorded_turn_count() const;

  // Reading adopts the saved settings in `config` and creates the chains on its device. It throws
  // CheckpointMismatch if the saved run cannot continue under `config`.
  void serialize(Archive& archive, RunConfig& config);
};

// Does nothing if the run keeps no draws, or `run` has a spool already.
void add_draw_spool(const RunConfig& config, SamplerRun& run);

}  // namespace manychain
