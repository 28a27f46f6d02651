// CUDA's error codes as a module's failures.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "kernels/launch/error_message.hpp"

namespace manychain::kernels {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA could not ") + doing + ": " + cudaGetErrorString(status));
}

// Each module has its own copy of the runtime, so each call chooses the device again.
template <class Work>
ErrorMessage on_device(int device, Work work) {
  return capture_error([&] {
    check(cudaSetDevice(device), "select the device");
    // The runtime keeps an earlier call's error, which was reported then, and Thrust would report it again.
    cudaGetLastError();
    work();
  });
}

}  // namespace manychain::kernels
