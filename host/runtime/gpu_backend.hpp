// The runtime and the modules through which GPUs are opened.
#pragma once

#include <string>

#include "kernels/launch/runtime.hpp"

namespace manychain {

struct GpuBackend {
  std::string name = "cuda";                  // the suffix of its modules' names
  const kernels::Runtime* runtime = nullptr;  // by default that of the module runtime-cuda
};

// Tests replace it, while no run is in progress.
GpuBackend& get_gpu_backend();

}  // namespace manychain
