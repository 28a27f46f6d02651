// Fully unrolled loops, whose arrays can stay in registers.
#pragma once

#include <array>
#include <cstddef>

#include "kernels/exec/portable.hpp"

namespace manychain::kernels {

// Calls visit(0), visit(1), ...
template <int Count, class Visit>
MANYCHAIN_INLINE void unrolled(Visit visit) {
#if defined(__CUDA_ARCH__)
  MANYCHAIN_UNROLL
  for (int i = 0; i < Count; ++i) visit(i);
#else
  if constexpr (Count > 0) {
    unrolled<Count - 1>(visit);
    visit(Count - 1);
  }
#endif
}

template <class T, std::size_t Count, class Function>
MANYCHAIN_INLINE std::array<T, Count> transform_array(std::array<T, Count> items, Function function) {
  unrolled<Count>([&](int i) { items[i] = function(items[i]); });
  return items;
}

}  // namespace manychain::kernels
