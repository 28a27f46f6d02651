// Functions on lanes that accept any argument, as user models require. NaN propagates.
#pragma once

#include "kernels/math/elementary.hpp"

namespace manychain::kernels {

template <class V>
MANYCHAIN_INLINE V full_range_exp(V x) {
  return select(x < V(is_single<V> ? 88 : 709), exp(x), x * infinity<V>());
}

template <class V>
MANYCHAIN_INLINE V full_range_log(V x) {
  const V non_positive_result = select(x < V(0), infinity<V>() * V(0), x - infinity<V>());
  return select(x < V(std::numeric_limits<ElementOf<V>>::min()), non_positive_result,
                select(x < infinity<V>(), log(x), x));
}

// log(1 + x), with a correction for the rounding error of the sum.
template <class V>
MANYCHAIN_INLINE V log1p(V x) {
  const V sum = V(1) + x;
  return full_range_log(sum) + select(abs(x) < V(0.5), (x - (sum - V(1))) * (V(2) - sum), V(0));
}

template <class V>
struct LogGamma {
  V value;
  V derivative;
};

// For 0 < x < 1e30, to 100 epsilons of max(1, |result|). Uses Stirling's series, at x + 8 if x < 8.
template <class V>
MANYCHAIN_INLINE LogGamma<V> log_gamma_with_derivative(V x) {
  const auto is_small = x < V(8);
  V product = x;
  V product_derivative(1);
  MANYCHAIN_UNROLL
  for (int i = 1; i < 8; ++i) {
    product_derivative = fma(product_derivative, x + V(i), product);
    product = product * (x + V(i));
  }
  const V z = select(is_small, x + V(8), x);
  const V inverse = divide(V(1), z);
  const V t = inverse * inverse;
  const V series =
      horner(t, 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156);
  const V series_derivative =
      horner(t, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12);
  const V log_z = log(z);
  const V shift = full_range_log(select(is_small, select(x < V(0), x, product), V(1)));
  return {(z - V(0.5)) * log_z - z + V(0.91893853320467274) + series * inverse - shift,
          log_z - V(0.5) * inverse - series_derivative * t -
              select(is_small, divide(product_derivative, product), V(0))};
}

}  // namespace manychain::kernels
