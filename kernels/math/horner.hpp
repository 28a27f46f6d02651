// Polynomial evaluation on lanes.
#pragma once

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

// Coefficients run from the lowest power up.
template <class V, class... Higher>
MANYCHAIN_INLINE V horner(V x, double lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return V(lowest);
  } else {
    return fma(horner(x, higher...), x, V(lowest));
  }
}

// Evaluates a piecewise polynomial, with a piece index for each lane. `table` holds one register of
// coefficients for each power.
template <class V, std::size_t Size, class UInt32Vec>
MANYCHAIN_INLINE V horner_piecewise(V x, const std::array<float, Size>& table, UInt32Vec piece) {
  constexpr std::size_t piece_count = permute_width<V>;
  V sum = permute(&table[Size - piece_count], piece);
  unrolled<Size / piece_count - 1>(
      [&](int i) { sum = fma(sum, x, permute(&table[Size - (i + 2) * piece_count], piece)); });
  return sum;
}

}  // namespace manychain::kernels
