// The standard normal distribution on lanes. Errors are given in epsilons of the lanes' type.
#pragma once

#include <numbers>

#include "kernels/math/elementary.hpp"

namespace manychain::kernels {

inline constexpr double inverse_sqrt_two_pi = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

// exp(-x^2 / 2).
template <class V>
MANYCHAIN_INLINE V unnormalized_normal_pdf(V x) {
  return power_of_two(x * x * V(-0.5 * std::numbers::log2e));
}

// Phi(-x) exp(x^2 / 2) for x >= 0, to 4 epsilons.
template <class V>
MANYCHAIN_INLINE V scaled_normal_tail(V x) {
  const V t = divide(V(4), V(4) + x);
  return t * fits::scaled_tail_ratio(t - V(0.5));
}

// Phi(x), to 4 + x^2 epsilons, until it underflows.
template <class V>
MANYCHAIN_INLINE V normal_cdf(V x) {
  const V tail = scaled_normal_tail(abs(x)) * unnormalized_normal_pdf(x);
  return select(x < V(0), tail, V(1) - tail);
}

// Phi(x) for x >= -3, without a division.
template <class V>
MANYCHAIN_INLINE V central_normal_cdf(V x) {
  if constexpr (is_single<V>) {
    const V tail = power_of_two(fits::log2_tail(fast_min(abs(x), V(6))));
    return select(x < V(0), tail, V(1) - tail);
  } else {
    return normal_cdf(x);
  }
}

// Returns w - 4, where w = -log(4 p (1 - p)) is the variable of Giles, "Approximating the erfinv function"
// (2011).
template <class V>
MANYCHAIN_INLINE V compute_tail_variable(V p) {
  const V product = p * fma(V(-4), p, V(4));
  if constexpr (has_base_two_instructions<V>) {
    return fma(log2_instruction(product), V(-std::numbers::ln2), V(-4));
  } else {
    return V(-4) - log(product);
  }
}

inline constexpr double max_central_tail_variable = 4;

template <class V>
MANYCHAIN_INLINE V central_normal_quantile(V p, V tail_variable) {
  return fits::central_quantile_ratio(tail_variable) * fma(V(2), p, V(-1));
}

// The inverse of Phi for 3e-21 < p < 1, to 4 epsilons of max(1, |result|).
template <class V>
MANYCHAIN_INLINE V normal_quantile(V p) {
  const V tail_variable = compute_tail_variable(p);
  const V central = central_normal_quantile(p, tail_variable);
  const auto in_tail = tail_variable > V(max_central_tail_variable);
  if (!any(in_tail)) return central;
  const V ratio = fits::tail_quantile_ratio(sqrt(tail_variable + V(4)) - V(5));
  return select(in_tail, ratio * fma(V(2), p, V(-1)), central);
}

}  // namespace manychain::kernels
