// Before a run uses a GPU, each of its kernels runs there for a few steps and is compared with the CPU's.
#pragma once

#include "host/runtime/chain_store.hpp"
#include "host/samplers/sampler.hpp"

namespace manychain {

// Throws GpuError if the kernel does not compile, load or run on `gpu`, or if its results differ from the
// CPU's. `run_shape` is that of the run's chains, so that the same launch plan and sums are tested.
void run_self_test(const Model& model, const SamplerSpec& spec, const Device& gpu,
                   const BatchShape& run_shape, const RunOptions& options);

}  // namespace manychain
