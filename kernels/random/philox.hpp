// Philox4x32-10: Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
#pragma once

#include <array>

#include "kernels/exec/device_philox.hpp"

namespace manychain::kernels {

template <class UInt32Vec>
using RandomBlock = std::array<UInt32Vec, 4>;

template <class UInt32Vec>
MANYCHAIN_INLINE RandomBlock<UInt32Vec> philox(const RandomBlock<UInt32Vec>& counter, uint64_t key) {
  if constexpr (has_curand_philox) {
    return curand_philox(counter, key);
  } else {
    using Wide = LanesLike<uint64_t, UInt32Vec>;
    Wide a = widen(counter[0]);
    Wide b = widen(counter[1]);
    Wide c = widen(counter[2]);
    Wide d = widen(counter[3]);
    uint64_t key_low = key;
    uint64_t key_high = key >> 32;
    for (int round = 0; round < 10; ++round) {
      const Wide first = multiply_low_halves(a, Wide(0xD2511F53));
      const Wide second = multiply_low_halves(c, Wide(0xCD9E8D57));
      a = (second >> 32) ^ (b ^ Wide(key_low));
      b = second;
      c = (first >> 32) ^ (d ^ Wide(key_high));
      d = first;
      key_low += 0x9E3779B9;
      key_high += 0xBB67AE85;
    }
    return {low_half(a), low_half(b), low_half(c), low_half(d)};
  }
}

}  // namespace manychain::kernels
