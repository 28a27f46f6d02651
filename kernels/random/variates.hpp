// Variates from random words, by inversion only, so that no lane waits for another's rejection loop.
#pragma once

#include "kernels/math/normal.hpp"

namespace manychain::kernels {

// Strictly inside (0, 1) and symmetric about 1/2, from 23 random bits in float and 52 in double. `low` is
// unused in float.
template <class Scalar, class UInt32Vec>
MANYCHAIN_INLINE LanesLike<Scalar, UInt32Vec> uniform(UInt32Vec high, UInt32Vec low) {
  using V = LanesLike<Scalar, UInt32Vec>;
  if constexpr (is_single<V>) {
    return reinterpret<float>((high >> 9) + UInt32Vec(0x3F800000)) - V(1 - 0x1p-24);  // from [1, 2), exactly
  } else {
    const V low_part = fma(convert<double>(low >> 10), V(0x1p-52), V(0x1p-53));
    return fma(convert<double>(high >> 2), V(0x1p-30), low_part);
  }
}

// floor(word * count / 2^32). The low 32 bits of word * count can be reused as a random word.
template <class UInt32Vec>
MANYCHAIN_INLINE UInt32Vec index_below(UInt32Vec count, UInt32Vec word) {
#if defined(__CUDA_ARCH__)
  return __umulhi(word, count);
#else
  return low_half(multiply_low_halves(widen(word), widen(count)) >> 32);
#endif
}

// The d for which P(Z > bound + d | Z > bound) = u, for bound >= 3, by Newton's method on the log.
template <class V>
MANYCHAIN_INLINE V solve_tail_excess(V bound, V u) {
  const V target = -log(u);
  const V tail_at_bound = scaled_normal_tail(bound);
  V excess = divide(V(2) * target, bound + sqrt(fma(bound, bound, V(2) * target)));
  for (int iteration = 0; iteration < (is_single<V> ? 2 : 3); ++iteration) {
    const V tail = scaled_normal_tail(bound + excess);
    const V current = excess * fma(V(0.5), excess, bound) - log(divide(tail, tail_at_bound));
    excess = excess - (current - target) * tail * V(1 / inverse_sqrt_two_pi);
  }
  return excess;
}

inline constexpr double tail_threshold = 3;

// A standard normal conditioned to be at least `bound`, from a uniform u.
template <class V>
MANYCHAIN_INLINE V sample_truncated_normal(V bound, V u) {
  const V threshold(tail_threshold);
  V draw = -normal_quantile(u * central_normal_cdf(-min(bound, threshold)));
  if (any(bound > threshold))
    draw = select(bound > threshold, bound + solve_tail_excess(max(bound, threshold), u), draw);
  return max(draw, bound);
}

// Out of line on a CPU, which keeps its many constants out of the caller's loop. `values` holds the negated
// bounds, which a regression has already computed.
template <class V, std::size_t Count>
MANYCHAIN_HOT_LOOP std::array<V, Count> sample_each_truncated_normal(std::array<V, Count> values,
                                                                     std::array<V, Count> u) {
  // The arrays are shifted at each iteration, so that the loop needs no unrolling and they stay in registers.
  MANYCHAIN_KEEP_LOOP
  for (std::size_t iteration = 0; iteration < Count; ++iteration) {
    const V draw = sample_truncated_normal(-values[0], u[0]);
    unrolled<Count - 1>([&](int i) {
      values[i] = values[i + 1];
      u[i] = u[i + 1];
    });
    values[Count - 1] = draw;
  }
  return values;
}

// The truncated normal draw for each of several bounds. Each stage runs for all bounds, and one branch covers
// all their tail cases, so that their instructions can overlap.
template <class V, std::size_t Count>
MANYCHAIN_INLINE std::array<V, Count> sample_truncated_normals(std::array<V, Count> bounds,
                                                               std::array<V, Count> u) {
  std::array<V, Count> p;
  unrolled<Count>([&](int i) { p[i] = u[i] * central_normal_cdf(-bounds[i]); });
  const auto tail_variables = transform_array(p, [](V x) { return compute_tail_variable(x); });
  std::array<V, Count> draws;
  V max_bound = bounds[0];
  V max_tail_variable = tail_variables[0];
  unrolled<Count>([&](int i) {
    draws[i] = fast_max(-central_normal_quantile(p[i], tail_variables[i]), bounds[i]);
    max_bound = fast_max(max_bound, bounds[i]);
    max_tail_variable = fast_max(max_tail_variable, tail_variables[i]);
  });
  if (!any(max_bound > V(tail_threshold)) && !any(max_tail_variable > V(max_central_tail_variable)))
      [[likely]]
    return draws;
  return sample_each_truncated_normal(transform_array(bounds, [](V bound) { return -bound; }), u);
}

}  // namespace manychain::kernels
