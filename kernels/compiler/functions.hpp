// Mathematical functions for user models. Each accepts both parameters and data.
#pragma once

#include "kernels/compiler/dual.hpp"
#include "kernels/math/full_range.hpp"
#include "kernels/math/links.hpp"

namespace manychain::own {

using kernels::divide;
using kernels::full_range_exp;
using kernels::full_range_log;
using kernels::select;
using std::abs;
using std::exp;
using std::log;
using std::log1p;
using std::pow;
using std::sqrt;
using std::tanh;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

template <Number T>
MANYCHAIN_INLINE LanesOf<T> get_primal_value(T x) {
  return get_value_as<LanesOf<T>>(x);
}

template <IsDual T>
MANYCHAIN_INLINE T exp(T x) {
  const auto value = full_range_exp(get_primal_value(x));
  return chain_rule(value, partial(x, value));
}

template <IsDual T>
MANYCHAIN_INLINE T log(T x) {
  return chain_rule(full_range_log(get_primal_value(x)), partial(x, reciprocal<LanesOf<T>>(x)));
}

template <IsDual T>
MANYCHAIN_INLINE T log1p(T x) {
  return chain_rule(kernels::log1p(get_primal_value(x)), partial(x, reciprocal<LanesOf<T>>(1 + x)));
}

template <IsDual T>
MANYCHAIN_INLINE T sqrt(T x) {
  const auto value = sqrt(get_primal_value(x));
  using V = LanesOf<T>;
  // The derivative at 0 is taken as 0, so that an argument that is 0 for these data adds nothing to the
  // gradient.
  return chain_rule(value, partial(x, select(value == V(0), V(0), divide(V(0.5), value))));
}

template <IsDual T>
MANYCHAIN_INLINE T abs(T x) {
  return where(x < 0, -x, x);
}

template <Number T>
MANYCHAIN_INLINE RealOf<T> square(T x) {
  const auto value = get_primal_value(x);
  return chain_rule(value * value, partial(x, value + value));
}

// A negative base requires an exponent that is data and an integer. At a base of 0, both derivatives are
// defined as 0 unless the exponent is data and an integer.
template <class A, class B>
  requires HasDual<A, B>
MANYCHAIN_INLINE RealOf<A, B> pow(A base, B exponent) {
  using V = LanesOf<A, B>;
  if constexpr (Arithmetic<B>) {
    const double power = ::fabs(static_cast<double>(exponent));
    if (power == ::floor(power) && power < 0x1p31) {
      A result = 1;
      for (auto bits = static_cast<std::uint32_t>(power); bits > 0; bits /= 2, base *= base) {
        if (bits % 2 == 1) result *= base;
      }
      return static_cast<double>(exponent) < 0 ? 1 / result : result;
    }
  }
  const V log_base(full_range_log(get_primal_value(base)));
  const V value = full_range_exp(get_value_as<V>(exponent) * log_base);
  const auto is_zero = value == V(0);
  return chain_rule(
      value, partial(base, select(is_zero, V(0), get_value_as<V>(exponent) * value * reciprocal<V>(base))),
      partial(exponent, select(is_zero, V(0), value * log_base)));
}

template <Number T>
MANYCHAIN_INLINE RealOf<T> log_gamma(T x) {
  const auto result = kernels::log_gamma_with_derivative(get_primal_value(x));
  return chain_rule(result.value, partial(x, result.derivative));
}

template <Number T>
MANYCHAIN_INLINE RealOf<T> inv_logit(T x) {
  using V = LanesOf<T>;
  const V odds = full_range_exp(-abs(get_primal_value(x)));
  const V larger_probability = divide(V(1), V(1) + odds);
  return chain_rule(select(get_primal_value(x) < V(0), odds * larger_probability, larger_probability),
                    partial(x, odds * larger_probability * larger_probability));
}

template <IsDual T>
MANYCHAIN_INLINE T tanh(T x) {
  return 2 * inv_logit(2 * x) - 1;
}

// log(exp(a) + exp(b)).
template <Number A, Number B>
MANYCHAIN_INLINE RealOf<A, B> log_sum_exp(A a, B b) {
  using kernels::max;
  using V = LanesOf<A, B>;
  const V first = get_value_as<V>(a);
  const V second = get_value_as<V>(b);
  const V odds = select(first == second, V(1), full_range_exp(-abs(first - second)));
  const V larger_probability = divide(V(1), V(1) + odds);
  const auto is_second_larger = first < second;
  return chain_rule(max(first, second) + kernels::log1p(odds),
                    partial(a, select(is_second_larger, odds * larger_probability, larger_probability)),
                    partial(b, select(is_second_larger, larger_probability, odds * larger_probability)));
}

template <Number T>
MANYCHAIN_INLINE RealOf<T> log_inv_logit(T x) {
  return -log_sum_exp(0, -x);
}

// The dot product of one row of a data matrix with an array.
template <class Matrix, class Array>
MANYCHAIN_INLINE auto dot(const Matrix& matrix, int row, const Array& array) {
  using Real = decltype(array[0]);
  Real sum = 0;
  for (int j = 0; j < array.size(); ++j) {
    using kernels::fma;
    const Real entry = array[j];
    const typename Real::Lanes factor(matrix(row, j));
    unrolled<Real::derivative_count + 1>(
        [&](int k) { sum.parts[k] = fma(factor, entry.parts[k], sum.parts[k]); });
  }
  return sum;
}

// The log CDF of the standard normal distribution.
template <Number T>
MANYCHAIN_INLINE RealOf<T> normal_lcdf(T x) {
  const auto link = kernels::ProbitLink::at(get_primal_value(x));
  return chain_rule(link.probability.log() + get_primal_value(x) * LanesOf<T>(0),
                    partial(x, link.derivative));
}

}  // namespace manychain::own
