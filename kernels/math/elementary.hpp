// Exponential and logarithm on lanes. Errors are given in epsilons of the lanes' type.
#pragma once

#include <limits>
#include <numbers>

#include "kernels/math/polynomials.hpp"

namespace manychain::kernels {

template <class V>
struct FloatFormat {
  using Scalar = ElementOf<V>;
  using Integer = std::conditional_t<is_single<V>, uint32_t, uint64_t>;
  using Bits = LanesLike<Integer, V>;
  static constexpr int fraction_bits = std::numeric_limits<Scalar>::digits - 1;
  static constexpr int bias = std::numeric_limits<Scalar>::max_exponent - 1;
  // From this value up, floating-point numbers are 1 apart, so an integer occupies the low fraction bits.
  static constexpr Integer unit_spacing = Integer{1} << fraction_bits;

  // Adding this to x rounds it to an integer n, and leaves n + bias in the low bits.
  static constexpr double exponent_rounder = 1.5 * unit_spacing + bias;

  // Returns the bits of 2^n, given x + exponent_rounder.
  static MANYCHAIN_INLINE Bits get_power_of_two_bits(V biased) {
    return reinterpret<Integer>(biased) << fraction_bits;
  }
};

template <class V>
MANYCHAIN_INLINE V infinity() {
  return V(std::numeric_limits<ElementOf<V>>::infinity());
}

// 2^x for x <= 127 (1023 in double), to 2 epsilons. Flushes to 0 below the normal range, -infinity included.
template <class V>
MANYCHAIN_INLINE V power_of_two(V x) {
  if constexpr (has_base_two_instructions<V>) {
    return exp2_instruction(x);
  } else {
    using Format = FloatFormat<V>;
    const V rounder(Format::exponent_rounder);
    x = max(x, V(-Format::bias));
    const V biased = x + rounder;
    const auto exponent_bits = Format::get_power_of_two_bits(biased);
    return fits::exp2_fraction(x - (biased - rounder)) * reinterpret<ElementOf<V>>(exponent_bits);
  }
}

// e^x for x <= 88, to 2 + |x| epsilons.
template <class V>
MANYCHAIN_INLINE V exp(V x) {
  return power_of_two(x * V(std::numbers::log2e));
}

// log x for positive normal x, to 2 epsilons.
template <class V>
MANYCHAIN_INLINE V log(V x) {
  using Format = FloatFormat<V>;
  using Scalar = typename Format::Scalar;
  using Integer = typename Format::Integer;
  using Bits = typename Format::Bits;
  const Integer sqrt_half_bits = reinterpret<Integer>(Scalar(std::numbers::sqrt2 / 2));

  // x = 2^exponent * (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2).
  const Bits shifted = reinterpret<Integer>(x) + Bits(reinterpret<Integer>(Scalar(1)) - sqrt_half_bits);
  const V fraction =
      reinterpret<Scalar>((shifted & Bits(Format::unit_spacing - 1)) + Bits(sqrt_half_bits)) - V(1);
  const Bits unit_spacing_bits(reinterpret<Integer>(Scalar(Format::unit_spacing)));
  const V exponent = reinterpret<Scalar>((shifted >> Format::fraction_bits) | unit_spacing_bits) -
                     V(Format::unit_spacing + Format::bias);
  return fma(fraction, fits::log1p_ratio(fraction), exponent * V(std::numbers::ln2));
}

// A probability as factor * exp(exponent), which never underflows. A product of several needs only one
// logarithm.
template <class V>
struct Factored {
  V factor;
  V exponent;

  MANYCHAIN_INLINE V log() const { return exponent + kernels::log(factor); }
  MANYCHAIN_INLINE Factored operator*(const Factored& other) const {
    return {factor * other.factor, exponent + other.exponent};
  }
};

}  // namespace manychain::kernels
