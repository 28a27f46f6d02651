// cuRAND's Philox4x32-10, which exists only in device code.
#pragma once

#include <array>

#include "kernels/exec/scalar_lanes.hpp"

#if defined(__CUDACC__)
#include <curand_philox4x32_x.h>
#endif

namespace manychain::kernels {

#if defined(__CUDA_ARCH__)
inline constexpr bool has_curand_philox = true;

__device__ __forceinline__ std::array<uint32_t, 4> curand_philox(const std::array<uint32_t, 4>& counter,
                                                                 uint64_t key) {
  const uint4 words = curand_Philox4x32_10(make_uint4(counter[0], counter[1], counter[2], counter[3]),
                                           make_uint2(low_half(key), low_half(key >> 32)));
  return {words.x, words.y, words.z, words.w};
}
#else
inline constexpr bool has_curand_philox = false;

std::array<uint32_t, 4> curand_philox(const std::array<uint32_t, 4>& counter, uint64_t key) = delete;
#endif

}  // namespace manychain::kernels
