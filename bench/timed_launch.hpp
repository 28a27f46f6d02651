// Chains with their streaming sums, and a launch length that suits a benchmark.
#pragma once

#include "host/driver/settings.hpp"
#include "host/models/model.hpp"
#include "host/runtime/chain_batch.hpp"

namespace manychain {

inline PreparedSampler prepare_sampler(const Model& model, const SamplerSpec& spec, const Device& device,
                                       Precision precision, std::uint32_t chain_count) {
  Monitor monitor;
  return make_sampler(model, spec.text)
      ->prepare({device, precision, 1, 0, group_chains(chain_count).count, monitor, infinity});
}

inline ChainBatch create_batch(const Model& model, const PreparedSampler& prepared, const Device& device,
                               Precision precision, std::uint32_t chain_count) {
  return {device,
          prepared.sampler,
          {group_chains(chain_count), make_layout(model.description(), {1}, {}), 1, 0, precision},
          prepared.starts};
}

inline double time_launch(ChainBatch& batch, std::uint32_t step_count) {
  const Stopwatch stopwatch;
  batch.launch(step_count).get();
  return stopwatch.seconds();
}

// Returns a multiple of sweep_step_count whose launch takes at least min_seconds.
inline std::uint32_t calibrate_step_count(ChainBatch& batch, std::uint32_t sweep_step_count,
                                          double min_seconds) {
  batch.launch(sweep_step_count).get();  // the first launch also loads the kernel and fills the caches
  std::uint32_t step_count = sweep_step_count;
  while (time_launch(batch, step_count) < min_seconds) step_count *= 2;
  return step_count;
}

}  // namespace manychain
