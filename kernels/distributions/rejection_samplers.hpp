// Rejection samplers for the distributions that have no cheap inverse CDF. Lanes that have accepted wait for
// the others.
#pragma once

#include "kernels/random/step_random.hpp"

namespace manychain::kernels {

// The maximum number of quads that one variate consumes. The probability that all are rejected is below
// 1e-18.
inline constexpr uint32_t quads_per_rejection = 64;

// log(1 + y) minus the first three terms of its series. Near 0 the subtraction cancels, so the series is
// used.
template <class V>
MANYCHAIN_INLINE V log1p_remainder(V y) {
  V series(-0.1);
  MANYCHAIN_UNROLL
  for (int power = 9; power >= 4; --power) series = fma(series, y, V((power % 2 == 0 ? -1.0 : 1.0) / power));
  const V cubic = y * fma(y, fma(y, V(1.0 / 3), V(-0.5)), V(1));
  return select(abs(y) < V(is_single<V> ? 0.125 : 0.008), series * (y * y) * (y * y),
                log(max(V(1) + y, V(1e-30))) - cubic);
}

// A gamma variate with rate 1 and shape >= 1: Marsaglia and Tsang, "A simple method for generating gamma
// variables" (2000).
template <class V, class UInt32Vec>
MANYCHAIN_INLINE V standard_gamma(V shape, const StepRandom<UInt32Vec>& random, uint32_t first_quad) {
  const V centre = shape - V(1.0 / 3);
  const V scale = divide(V(1.0 / 3), sqrt(centre));
  V cube_root(0);
  for (uint32_t quad = 0; quad < quads_per_rejection && any(cube_root == V(0)); ++quad) {
    const auto u = random.template uniforms<ElementOf<V>>(first_quad + quad);
    MANYCHAIN_UNROLL
    for (uint32_t i = 0; i < 4; i += 2) {
      const V y = scale * normal_quantile(u[i]);
      const V accepted = select(log(u[i + 1]) < V(3) * centre * log1p_remainder(y), V(1) + y, V(0));
      cube_root = select(cube_root == V(0), accepted, cube_root);
    }
  }
  return centre * cube_root * cube_root * cube_root;
}

// The generalised inverse Gaussian, with density proportional to c^(order - 1) exp(-a c - b / c). The density
// of log c is log-concave, so the envelope is its value at the mode and a tangent on each side.
template <class V, class UInt32Vec>
MANYCHAIN_INLINE V generalised_inverse_gaussian(double order, V a, V b, const StepRandom<UInt32Vec>& random,
                                                uint32_t first_quad) {
  const V curvature = sqrt(fma(V(4) * a, b, V(order * order)));
  const V larger = V(0.5) * (curvature + V(abs(order)));
  const V right = order >= 0 ? larger : divide(a * b, larger);  // a c at the mode
  const V left = order >= 0 ? divide(a * b, larger) : larger;   // b / c at the mode
  const auto log_density_drop = [&](V factor, V log_factor) {
    return right * (factor - V(1) - log_factor) + left * (divide(V(1), factor) - V(1) + log_factor);
  };

  const V inverse = divide(V(1), curvature);
  const V upper_factor = V(1) + inverse + sqrt(inverse * (V(2) + inverse));
  const V lower_factor = divide(V(1), upper_factor);
  const V tangent_offset = log(upper_factor);
  const V right_tail = divide(V(1), right * (upper_factor - V(1)) + left * (V(1) - lower_factor));
  const V left_tail = divide(V(1), right * (V(1) - lower_factor) + left * (upper_factor - V(1)));
  const V flat_start = log_density_drop(lower_factor, -tangent_offset) * left_tail - tangent_offset;
  const V flat_length =
      tangent_offset - log_density_drop(upper_factor, tangent_offset) * right_tail - flat_start;

  V result(0);
  for (uint32_t quad = 0; quad < quads_per_rejection && any(result == V(0)); ++quad) {
    const auto u = random.template uniforms<ElementOf<V>>(first_quad + quad);
    const V position = u[0] * (left_tail + flat_length + right_tail) - left_tail;
    const V flat_position = min(max(position, V(0)), flat_length);
    const V envelope_drop = select(position == flat_position, V(0), -log(u[1]));
    const V log_factor =
        flat_start + flat_position + envelope_drop * select(position < V(0), -left_tail, right_tail);
    const V factor = exp(min(max(log_factor, V(-80)), V(80)));
    const V accepted = select(log(u[2]) < envelope_drop - log_density_drop(factor, log_factor), factor, V(0));
    result = select(result == V(0), accepted, result);
  }
  return result * divide(right, a);
}

}  // namespace manychain::kernels
