// Normalized log densities for user models, with Stan's names and parameterizations.
#pragma once

#include <numbers>

#include "kernels/compiler/checked_density.hpp"

namespace manychain::own {

namespace detail {

inline constexpr double log_sqrt_two_pi = 0.91893853320467274;
inline constexpr double log_pi = 1.1447298858494002;

// count * log(x), defined as 0 if `count` is data and equals 0.
template <Number Count, Number T>
MANYCHAIN_INLINE RealOf<Count, T> xlogy(Count count, T x) {
  if constexpr (Arithmetic<Count>) {
    if (count == 0) return 0;
  }
  return count * log(x);
}

MANYCHAIN_INLINE double log_choose(double n, double k) {
  return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1);
}

// log_gamma(x + shift) - log_gamma(x). For a large x the difference cancels, so its asymptotic series is
// used, with an absolute error below 1e-13 (1 + shift).
template <Number T>
MANYCHAIN_INLINE RealOf<T> log_gamma_ratio(T x, double shift) {
  using kernels::any;
  const RealOf<T> difference = log_gamma(x + shift) - log_gamma(x);
  const double threshold = 1e4 * (1 + shift);
  if (!any(get_primal_value(x) > LanesOf<T>(threshold))) return difference;
  const RealOf<T> inverse = 1.0 / x;
  const RealOf<T> series =
      shift * log(x) + shift * (shift - 1) / 2 * inverse * (1 - (2 * shift - 1) / 6 * inverse);
  return where(x > threshold, series, difference);
}

template <Number Y, Number Mean, Number Sd>
MANYCHAIN_INLINE RealOf<Y, Mean, Sd> unchecked_normal_lpdf(Y y, Mean mean, Sd sd) {
  using V = LanesOf<Y, Mean, Sd>;
  const V inverse = reciprocal<V>(sd);
  const V z = (get_value_as<V>(y) - get_value_as<V>(mean)) * inverse;
  // Inlined even for data, since a call would spill every vector register.
  const V constant(full_range_log(get_primal_value(sd)) + LanesOf<Sd>(log_sqrt_two_pi));
  return chain_rule(V(-0.5) * z * z - constant, partial(y, -z * inverse), partial(mean, z * inverse),
                    partial(sd, (z * z - V(1)) * inverse));
}

template <Number Real>
MANYCHAIN_INLINE CheckedDensity<Real> check_location_scale(const char* distribution, Real log_density,
                                                           Number auto y, Number auto location,
                                                           Number auto scale) {
  return check_arguments(distribution, log_density).real_outcome(y).location(location).scale(scale);
}

}  // namespace detail

MANYCHAIN_INLINE auto normal_lpdf(Number auto y, Number auto mean, Number auto sd) {
  return detail::check_location_scale("normal_lpdf", detail::unchecked_normal_lpdf(y, mean, sd), y, mean, sd)
      .get();
}

MANYCHAIN_INLINE auto lognormal_lpdf(Number auto y, Number auto location, Number auto scale) {
  const auto log_density = detail::unchecked_normal_lpdf(log(y), location, scale) - log(y);
  return detail::check_arguments("lognormal_lpdf", log_density)
      .positive_outcome(y)
      .location(location)
      .scale(scale)
      .get();
}

MANYCHAIN_INLINE auto student_t_lpdf(Number auto y, Number auto degrees_of_freedom, Number auto location,
                                     Number auto scale) {
  const auto log_density =
      detail::log_gamma_ratio(0.5 * degrees_of_freedom, 0.5) -
      0.5 * (log(degrees_of_freedom) + detail::log_pi) - log(scale) -
      0.5 * (degrees_of_freedom + 1) * log1p(square((y - location) / (1.0 * scale)) / degrees_of_freedom);
  return detail::check_location_scale("student_t_lpdf", log_density, y, location, scale)
      .positive("the degrees of freedom", degrees_of_freedom)
      .get();
}

MANYCHAIN_INLINE auto cauchy_lpdf(Number auto y, Number auto location, Number auto scale) {
  const auto log_density = -log1p(square((y - location) / (1.0 * scale))) - (log(scale) + detail::log_pi);
  return detail::check_location_scale("cauchy_lpdf", log_density, y, location, scale).get();
}

MANYCHAIN_INLINE auto double_exponential_lpdf(Number auto y, Number auto location, Number auto scale) {
  const auto log_density = -abs(y - location) / (1.0 * scale) - log(2 * scale);
  return detail::check_location_scale("double_exponential_lpdf", log_density, y, location, scale).get();
}

MANYCHAIN_INLINE auto uniform_lpdf(Number auto y, Number auto low, Number auto high) {
  return detail::check_arguments("uniform_lpdf", 0 * y - log(high - low))
      .above("the upper bound", high, low)
      .outcome_between(y, low, high)
      .get();
}

MANYCHAIN_INLINE auto exponential_lpdf(Number auto y, Number auto rate) {
  return detail::check_arguments("exponential_lpdf", log(rate) - rate * y)
      .positive_outcome(y)
      .positive("the rate", rate)
      .get();
}

MANYCHAIN_INLINE auto gamma_lpdf(Number auto y, Number auto shape, Number auto rate) {
  const auto log_density = shape * log(rate) - log_gamma(shape) + detail::xlogy(shape - 1, y) - rate * y;
  return detail::check_arguments("gamma_lpdf", log_density)
      .positive_outcome(y)
      .positive("the shape", shape)
      .positive("the rate", rate)
      .get();
}

MANYCHAIN_INLINE auto inv_gamma_lpdf(Number auto y, Number auto shape, Number auto scale) {
  const auto log_density = shape * log(scale) - log_gamma(shape) - (shape + 1) * log(y) - 1.0 * scale / y;
  return detail::check_arguments("inv_gamma_lpdf", log_density)
      .positive_outcome(y)
      .positive("the shape", shape)
      .scale(scale)
      .get();
}

MANYCHAIN_INLINE auto beta_lpdf(Number auto y, Number auto a, Number auto b) {
  const auto log_density =
      log_gamma(a + b) - log_gamma(a) - log_gamma(b) + detail::xlogy(a - 1, y) + detail::xlogy(b - 1, 1 - y);
  return detail::check_arguments("beta_lpdf", log_density)
      .outcome_between(y, 0, 1)
      .positive("the first shape", a)
      .positive("the second shape", b)
      .get();
}

// With the same concentration for every entry.
template <class Simplex>
MANYCHAIN_INLINE auto dirichlet_lpdf(const Simplex& y, Number auto concentration) {
  const auto size = static_cast<int>(y.size());
  auto log_sum = log(y[0]);
  auto sum = y[0];
  MANYCHAIN_KEEP_LOOP
  for (int k = 1; k < size; ++k) {
    log_sum += log(y[k]);
    sum += y[k];
  }
  auto checked = detail::check_arguments(
      "dirichlet_lpdf",
      (concentration - 1) * log_sum + log_gamma(size * concentration) - size * log_gamma(concentration));
  for (int k = 0; k < size; ++k) checked.positive("an entry of the outcome", y[k]);
  return checked.equal_to_one("the sum of the outcome", sum)
      .positive("the concentration", concentration)
      .get();
}

MANYCHAIN_INLINE auto bernoulli_lpmf(double y, Number auto probability) {
  return detail::check_arguments("bernoulli_lpmf", log(where(y != 0, probability, 1 - probability)))
      .count_outcome(y, 1)
      .probability("the probability", probability)
      .get();
}

MANYCHAIN_INLINE auto bernoulli_logit_lpmf(double y, Number auto logit) {
  return detail::check_arguments("bernoulli_logit_lpmf", log_inv_logit((2 * y - 1) * logit))
      .count_outcome(y, 1)
      .finite("the logit", logit)
      .get();
}

MANYCHAIN_INLINE auto binomial_lpmf(double y, double trials, Number auto probability) {
  const auto log_density = detail::log_choose(trials, y) + detail::xlogy(y, probability) +
                           detail::xlogy(trials - y, 1 - probability);
  return detail::check_arguments("binomial_lpmf", log_density)
      .count("the number of trials", trials)
      .count_outcome(y, trials)
      .probability("the probability", probability)
      .get();
}

MANYCHAIN_INLINE auto binomial_logit_lpmf(double y, double trials, Number auto logit) {
  const auto log_density = detail::log_choose(trials, y) + trials * log_inv_logit(-logit) + y * logit;
  return detail::check_arguments("binomial_logit_lpmf", log_density)
      .count("the number of trials", trials)
      .count_outcome(y, trials)
      .finite("the logit", logit)
      .get();
}

MANYCHAIN_INLINE auto poisson_lpmf(double y, Number auto mean) {
  return detail::check_arguments("poisson_lpmf", detail::xlogy(y, mean) - mean - log_gamma(y + 1))
      .count_outcome(y)
      .non_negative("the mean", mean)
      .get();
}

MANYCHAIN_INLINE auto poisson_log_lpmf(double y, Number auto log_mean) {
  return detail::check_arguments("poisson_log_lpmf", y * log_mean - exp(log_mean) - log_gamma(y + 1))
      .count_outcome(y)
      .finite("the log mean", log_mean)
      .get();
}

// Its variance is mean + mean^2 / dispersion.
MANYCHAIN_INLINE auto neg_binomial_2_lpmf(double y, Number auto mean, Number auto dispersion) {
  const auto log_density = detail::log_gamma_ratio(dispersion, y) - log_gamma(y + 1) -
                           dispersion * log1p(1.0 * mean / dispersion) +
                           detail::xlogy(y, 1.0 * mean / (mean + dispersion));
  return detail::check_arguments("neg_binomial_2_lpmf", log_density)
      .count_outcome(y)
      .non_negative("the mean", mean)
      .positive("the dispersion", dispersion)
      .get();
}

// The log of weight * exp(a) + (1 - weight) * exp(b).
MANYCHAIN_INLINE auto log_mix(Number auto weight, Number auto a, Number auto b) {
  return detail::check_arguments("log_mix", log_sum_exp(log(weight) + a, log1p(-weight) + b))
      .probability("the weight", weight)
      .get();
}

}  // namespace manychain::own
