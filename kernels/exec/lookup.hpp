// Lookups in a shared table, with a different index for each chain.
#pragma once

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

// In SIMD lanes, a linear scan of a small table is faster than one load for each lane.
template <class Lanes, class T, class UInt32Vec>
MANYCHAIN_INLINE LanesLike<T, UInt32Vec> look_up(const T* table, uint32_t size, UInt32Vec index) {
  using Value = LanesLike<T, UInt32Vec>;
  if (Lanes::per_thread > 1 && size <= Lanes::per_thread / 2) {
    const Value real_index = convert<T>(index);
    Value result(table[0]);
    for (uint32_t k = 1; k < size; ++k) result = select(real_index == Value(k), Value(table[k]), result);
    return result;
  }
  const auto indices = unpack(index);
  std::array<T, Lanes::per_thread> result{};
  for (uint32_t lane = 0; lane < indices.size(); ++lane) result[lane] = table[indices[lane]];
  return Lanes::load(result.data());
}

inline constexpr uint32_t table_padding = 16;

// As look_up, for a table that is followed by table_padding readable entries.
template <class Lanes, class T, class UInt32Vec>
MANYCHAIN_INLINE LanesLike<T, UInt32Vec> look_up_padded(const T* table, uint32_t size, UInt32Vec index) {
  if constexpr (Lanes::per_thread > 1 && std::is_same_v<T, float>) {
    if (size <= Lanes::per_thread * Lanes::per_thread / 4) return Lanes::shuffle(table, size, index);
  }
  return look_up<Lanes>(table, size, index);
}

}  // namespace manychain::kernels
