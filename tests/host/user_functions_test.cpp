// The functions and densities of user models: values against formulas, and derivatives against finite
// differences.
#include <gtest/gtest.h>

#include <manychain/own_model.hpp>

#include "host/core/random_source.hpp"

namespace manychain::own {
namespace {

using Real = Dual<double, 3>;

Real make_variable(double value, int direction) {
  Real x = value;
  x.parts[1 + direction] = 1;
  return x;
}

// Each function takes three arguments between 0.1 and 0.9, as parameters or as data.
template <class Function, class Reference>
void expect_function(const char* name, Function function, Reference reference) {
  RandomSource random(1, 0);
  for (int trial = 0; trial < 20; ++trial) {
    const std::array point{0.1 + 0.8 * random.uniform(), 0.1 + 0.8 * random.uniform(),
                           0.1 + 0.8 * random.uniform()};
    const Real actual =
        function(make_variable(point[0], 0), make_variable(point[1], 1), make_variable(point[2], 2));
    const double expected = std::apply(reference, point);
    EXPECT_NEAR(actual.parts[0], expected, 1e-13 * (1 + std::abs(expected))) << name;
    EXPECT_NEAR(std::apply(function, point), expected, 1e-13 * (1 + std::abs(expected))) << name;
    for (int k = 0; k < 3; ++k) {
      std::array above = point;
      std::array below = point;
      above[k] += 1e-6;
      below[k] -= 1e-6;
      const double derivative = (std::apply(reference, above) - std::apply(reference, below)) / 2e-6;
      EXPECT_NEAR(actual.parts[1 + k], derivative, 1e-7 * (1 + std::abs(derivative))) << name;
    }
  }
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define EXPECT_FUNCTION(actual, expected)                                                               \
  expect_function(                                                                                      \
      #actual,                                                                                          \
      []([[maybe_unused]] auto a, [[maybe_unused]] auto b, [[maybe_unused]] auto c) { return actual; }, \
      []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c) {             \
        return expected;                                                                                \
      })

constexpr double pi = std::numbers::pi;

TEST(UserFunctions, FunctionsMatchReferenceValuesAndDerivatives) {
  EXPECT_FUNCTION(exp(a) / sqrt(b) - log(c) * 2 + abs(a - 0.5),
                  std::exp(a) / std::sqrt(b) - std::log(c) * 2 + std::abs(a - 0.5));
  EXPECT_FUNCTION(pow(a, b) + pow(-c, -3) + tanh(b) + log1p(-c),
                  std::pow(a, b) - std::pow(c, -3) + std::tanh(b) + std::log1p(-c));
  EXPECT_FUNCTION(inv_logit(9 * a - 4) + log_inv_logit(b - c),
                  1 / (1 + std::exp(4 - 9 * a)) - std::log1p(std::exp(c - b)));
  EXPECT_FUNCTION(log_mix(a, b, 3 * c), std::log(a * std::exp(b) + (1 - a) * std::exp(3 * c)));
  EXPECT_FUNCTION(log_gamma(a) + log_gamma(30 * b), std::lgamma(a) + std::lgamma(30 * b));
  EXPECT_FUNCTION(normal_lcdf(5 - 12 * a), std::log(std::erfc((12 * a - 5) / std::sqrt(2)) / 2));
}

TEST(UserFunctions, DensitiesMatchReferenceValuesAndDerivatives) {
  using std::lgamma;
  const auto normal = [](double z, double sd) {
    return std::log(std::exp(-z * z / 2) / std::sqrt(2 * pi) / sd);
  };
  EXPECT_NEAR(normal_lpdf(1, 3, 2), normal(1, 2), 1e-14);
  EXPECT_FUNCTION(normal_lpdf(a, b, c), -square((a - b) / c) / 2 - log(c * sqrt(2 * pi)));
  EXPECT_FUNCTION(lognormal_lpdf(a, b, c), -square((log(a) - b) / c) / 2 - log(a * c * sqrt(2 * pi)));
  EXPECT_FUNCTION(cauchy_lpdf(a, b, c), log(c / pi / (c * c + square(a - b))));
  EXPECT_FUNCTION(student_t_lpdf(a, 3, b, c), log(6 * sqrt(3) / pi / c / square(3 + square((a - b) / c))));
  EXPECT_FUNCTION(double_exponential_lpdf(a, -b, c), -(a + b) / c - log(2 * c));
  EXPECT_FUNCTION(uniform_lpdf(a, -b, 1 + c) + exponential_lpdf(a, b), log(b / (1 + b + c)) - a * b);
  EXPECT_FUNCTION(gamma_lpdf(a, b, c), log(pow(c, b) * pow(a, b - 1) * exp(-c * a)) - lgamma(b));
  EXPECT_FUNCTION(inv_gamma_lpdf(a, b, c), log(pow(c, b) * pow(a, -b - 1) * exp(-c / a)) - lgamma(b));
  EXPECT_FUNCTION(beta_lpdf(a, b, c), log(pow(a, b - 1) * pow(1 - a, c - 1) / std::beta(b, c)));
  EXPECT_FUNCTION(dirichlet_lpdf(std::vector({a, 1 - a}), b), log(pow(a * (1 - a), b - 1) / std::beta(b, b)));
  EXPECT_FUNCTION(bernoulli_lpmf(0, a) + bernoulli_logit_lpmf(1, b), log((1 - a) / (1 + exp(-b))));
  EXPECT_FUNCTION(binomial_lpmf(2, 5, a), log(10 * a * a * pow(1 - a, 3)));
  EXPECT_FUNCTION(binomial_logit_lpmf(2, 5, a), log(10 * exp(2 * a) / pow(1 + exp(a), 5)));
  EXPECT_FUNCTION(poisson_lpmf(3, a) + poisson_log_lpmf(2, b), log(pow(a, 3) / 12) - a + 2 * b - exp(b));
  EXPECT_FUNCTION(neg_binomial_2_lpmf(2, a, b),
                  log(b * (b + 1) / 2 * square(a / (a + b)) * pow(b / (a + b), b)));
}

TEST(UserFunctions, PowerAcceptsNegativeAndZeroBases) {
  EXPECT_FUNCTION(pow(-a, 2.0) + pow(-b, -3.0F) + pow(-c, 5L) + pow(-a, 0.0),
                  a * a - 1 / (b * b * b) - std::pow(c, 5) + 1);
  EXPECT_FUNCTION(pow(0.0, a) + pow(0 * b, c) + pow(0 * a, 1.5) + sqrt(0 * c) + b, b);
  EXPECT_TRUE(std::isnan(pow(Real(-2), 0.5).parts[0]));
}

TEST(UserFunctions, DensitiesReachLimitsWithoutCancellation) {
  for (const double large : {1e13, 1e20, 1e100}) {
    EXPECT_NEAR(neg_binomial_2_lpmf(7, 3, Real(large)).parts[0], poisson_lpmf(7, 3), 1e-11);
    EXPECT_NEAR(student_t_lpdf(1.5, Real(large), 0, 2).parts[0], normal_lpdf(1.5, 0, 2), 1e-11);
  }
  // The series begins at 8e4.
  EXPECT_NEAR(neg_binomial_2_lpmf(7, 3, 8e4 + 1e-3), neg_binomial_2_lpmf(7, 3, 8e4 - 1e-3), 1e-9);
}

// Replaces each argument in turn by each of its invalid values, as data and as a parameter.
template <std::size_t Count, class Density>
void expect_invalid_arguments(const char* name, Density density, std::array<double, Count> valid,
                              const std::array<std::vector<double>, Count>& invalid) {
  const auto as_parameters = [&](auto... values) { return Real(density(Real(values)...)).parts[0]; };
  EXPECT_TRUE(std::isfinite(std::apply(as_parameters, valid))) << name;
  for (std::size_t k = 0; k < Count; ++k) {
    for (const double value : invalid[k]) {
      std::array arguments = valid;
      arguments[k] = value;
      EXPECT_FALSE(std::isfinite(std::apply(density, arguments))) << name << ' ' << k << ' ' << value;
      EXPECT_FALSE(std::isfinite(std::apply(as_parameters, arguments))) << name << ' ' << k << ' ' << value;
    }
  }
}

TEST(UserFunctions, RejectsInvalidDistributionArguments) {
  const double nan = std::nan("");
  const std::vector<double> not_real{nan, infinity};
  const std::vector<double> negative{-0.5, -1.5, -2, nan};
  const std::vector<double> not_positive{0, -0.5, -1.5, -2, nan};
  const std::vector<double> not_probability{-0.5, 1.5, nan};
  const std::vector<double> not_count{-1, -2, 0.5, nan, infinity};
  const std::vector<double> not_binary{-1, 0.5, 2, nan};
#define EXPECT_INVALID(count, density, ...) \
  expect_invalid_arguments<count>(#density, [](auto... x) { return density(x...); }, __VA_ARGS__)
  EXPECT_INVALID(3, normal_lpdf, {1, 0, 1}, {not_real, not_real, not_positive});
  EXPECT_INVALID(3, lognormal_lpdf, {1, 0, 1}, {not_positive, not_real, not_positive});
  EXPECT_INVALID(4, student_t_lpdf, {0, 3, 0, 1}, {not_real, not_positive, not_real, not_positive});
  EXPECT_INVALID(3, cauchy_lpdf, {1, 0, 1}, {not_real, not_real, not_positive});
  EXPECT_INVALID(3, double_exponential_lpdf, {1, 0, 1}, {not_real, not_real, not_positive});
  EXPECT_INVALID(3, uniform_lpdf, {0.5, 0, 1}, {not_probability, {0.6, 2, nan}, not_positive});
  EXPECT_INVALID(2, exponential_lpdf, {1, 1}, {negative, not_positive});
  EXPECT_INVALID(3, gamma_lpdf, {1, 1, 1}, {negative, not_positive, not_positive});
  EXPECT_INVALID(3, inv_gamma_lpdf, {1, 1, 1}, {not_positive, not_positive, not_positive});
  EXPECT_INVALID(3, beta_lpdf, {0.5, 1, 1}, {{{-0.5, 1.5}, not_positive, not_positive}});
  EXPECT_INVALID(3, log_mix, {0.5, 1, 1}, {not_probability, {nan}, {nan}});
  const auto dirichlet = [](auto a, auto b, auto concentration) {
    return dirichlet_lpdf(std::vector{a, b}, concentration);
  };
  expect_invalid_arguments<3>("dirichlet", dirichlet, {0.25, 0.75, 1},
                              {{{0.26, -0.25}, not_probability, not_positive}});
  // Discrete outcomes and numbers of trials are always data.
#define EXPECT_INVALID_MASS(density, ...)                                                                \
  expect_invalid_arguments<3>(                                                                           \
      #density,                                                                                          \
      []([[maybe_unused]] auto y, [[maybe_unused]] auto a, [[maybe_unused]] auto b) { return density; }, \
      __VA_ARGS__)
  for (const double outcome : {0, 1}) {
    EXPECT_INVALID_MASS(bernoulli_lpmf(get_primal_value(y), a), {outcome, 0.5, 0},
                        {not_binary, not_probability});
    EXPECT_INVALID_MASS(bernoulli_logit_lpmf(get_primal_value(y), a), {outcome, 0.5, 0}, {not_binary, {nan}});
    EXPECT_INVALID_MASS(binomial_lpmf(get_primal_value(y), get_primal_value(a), b), {outcome, 1, 0.5},
                        {not_binary, not_count, not_probability});
    EXPECT_INVALID_MASS(binomial_logit_lpmf(get_primal_value(y), get_primal_value(a), b), {outcome, 1, 0.5},
                        {not_binary, not_count, {nan}});
    EXPECT_INVALID_MASS(poisson_lpmf(get_primal_value(y), a), {outcome, 1, 0}, {not_count, negative});
    EXPECT_INVALID_MASS(poisson_log_lpmf(get_primal_value(y), a), {outcome, 1, 0}, {not_count, not_real});
    EXPECT_INVALID_MASS(neg_binomial_2_lpmf(get_primal_value(y), a, b), {outcome, 1, 3},
                        {not_count, negative, not_positive});
  }
}

TEST(UserFunctions, ReturnsNonFiniteOutsideDomain) {
  const double nan = std::nan("");
  for (const Real actual : {log(Real(-1)), log(Real(0)), log(Real(nan)), exp(Real(nan)), exp(Real(1e4)),
                            log1p(Real(-2)), sqrt(Real(-1)), log_gamma(Real(-1.5)), inv_logit(Real(nan)),
                            log_sum_exp(0, Real(nan)), normal_lcdf(Real(nan))}) {
    EXPECT_FALSE(std::isfinite(actual.parts[0])) << actual.parts[0];
  }
  EXPECT_EQ(exp(Real(-1e4)).parts[0], 0);
  EXPECT_EQ(log_sum_exp(Real(-infinity), 2).parts[0], 2);
  EXPECT_NEAR(log1p(Real(1e-20)).parts[0], 1e-20, 1e-35);
}

}  // namespace
}  // namespace manychain::own
