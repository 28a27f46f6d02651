// One sampler's chains, as the checks read them.
#pragma once

#include "host/diagnostics/window.hpp"
#include "host/runtime/trace.hpp"
#include "host/samplers/sampler.hpp"

namespace manychain {

struct ChainView {
  const Sampler& sampler;
  const Coordinates& coordinates;
  const std::optional<DeviceSampler>& evaluator;  // of the model's gradient, if it has one
  const ChainBatch& batch;
  const Window& window;
  const Trace& trace;
  std::uint32_t launch_step_count;  // for the checks that run copies of the chains
};

}  // namespace manychain
