// Each special function meets the error bound that its header states, against Boost.Math in long double.
#include <boost/math/distributions/normal.hpp>
#include <functional>

#include "host/core/random_source.hpp"
#include "tests/support/backends.hpp"

namespace manychain::test {
namespace {

using kernels::ProbeFunction;
using Exact = long double;

const boost::math::normal_distribution<Exact> standard;

struct ErrorBound {
  ProbeFunction function;
  std::function<Exact(Exact)> expected;
  std::function<Exact(Exact x, Exact expected)> allowed_epsilons;  // the error bound, in epsilons
  int output = 0;
};

std::vector<double> sample_uniform(double low, double high) {
  RandomSource random(1, 0);
  std::vector<double> points{low, high};
  while (points.size() < 2003) points.push_back(low + (high - low) * random.uniform());
  return points;
}

std::vector<double> sample_log_uniform(double low, double high) {
  std::vector<double> points = sample_uniform(std::log(low), std::log(high));
  for (double& point : points) point = std::exp(point);
  return points;
}

template <class Probe>
void expect_within_bound(Probe probe, double epsilon, const ErrorBound& bound,
                         const std::vector<double>& points) {
  std::vector<Start> arguments;
  arguments.reserve(points.size());
  for (const double point : points)
    arguments.push_back({epsilon > 1e-10 ? static_cast<float>(point) : point});
  const std::vector<Start> results = probe(bound.function, arguments, 0);
  Exact max_error_ratio = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Exact expected = bound.expected(arguments[i][0]);
    const Exact error = std::abs(results[i][bound.output] - expected);
    ASSERT_TRUE(std::isfinite(error)) << arguments[i][0];
    if (error > 0)
      max_error_ratio =
          std::max(max_error_ratio, error / (epsilon * bound.allowed_epsilons(arguments[i][0], expected)));
  }
  EXPECT_LE(max_error_ratio, 1) << "from " << points[0] << " to " << points[1];
}

Exact get_four_epsilon_bound(Exact /*x*/, Exact expected) {
  return 4 * std::max<Exact>(1, std::abs(expected));
}

TEST_P(Conformance, ExpMeetsErrorBound) {
  const ErrorBound bound{ProbeFunction::exponential, [](Exact x) { return std::exp(x); },
                         [](Exact x, Exact expected) { return (2 + std::abs(x)) * expected; }};
  expect_within_bound(probe, epsilon(), bound, sample_uniform(-1, 1));
  expect_within_bound(probe, epsilon(), bound, sample_uniform(-86, 88));
  for (const Start& result : probe(ProbeFunction::exponential, {{-800}, {-1e30}, {-infinity}}))
    EXPECT_EQ(result[0], 0);
}

TEST_P(Conformance, LogMeetsErrorBound) {
  const ErrorBound bound{ProbeFunction::logarithm, [](Exact x) { return std::log(x); },
                         [](Exact /*x*/, Exact expected) { return 2 * std::abs(expected); }};
  expect_within_bound(probe, epsilon(), bound, sample_uniform(0.5, 2));
  expect_within_bound(probe, epsilon(), bound, sample_log_uniform(1e-37, 1e37));
}

TEST_P(Conformance, ScaledNormalTailMeetsErrorBound) {
  const ErrorBound bound{ProbeFunction::scaled_tail,
                         [](Exact x) { return cdf(standard, -x) * std::exp(x * x / 2); },
                         [](Exact /*x*/, Exact expected) { return 4 * expected; }};
  expect_within_bound(probe, epsilon(), bound, sample_uniform(0, 4));
  expect_within_bound(probe, epsilon(), bound, sample_uniform(4, 30));
}

TEST_P(Conformance, NormalCdfMeetsErrorBound) {
  expect_within_bound(probe, epsilon(),
                      {ProbeFunction::cdf, [](Exact x) { return cdf(standard, x); },
                       [](Exact x, Exact expected) { return (4 + x * x) * expected; }},
                      sample_uniform(-12, 12));
}

TEST_P(Conformance, CentralNormalCdfMeetsErrorBound) {
  const ErrorBound bound{ProbeFunction::central_cdf, [](Exact x) { return cdf(standard, x); },
                         [](Exact x, Exact expected) { return (4 + (x < 0 ? x * x : 0)) * expected; }};
  expect_within_bound(probe, epsilon(), bound, sample_uniform(-3, 7));
  expect_within_bound(probe, epsilon(), bound, sample_log_uniform(1e-6, 1e6));
}

TEST_P(Conformance, ApproximateDerivativesMeetErrorBound) {
  const ErrorBound probit{ProbeFunction::approximate_derivatives,
                          [](Exact x) { return pdf(standard, x) / cdf(standard, x); },
                          [](Exact x, Exact expected) { return x < -5 ? 0.02 * expected : Exact(1e-4); }};
  const ErrorBound logit{ProbeFunction::approximate_derivatives,
                         [](Exact x) { return 1 / (1 + std::exp(x)); },
                         [](Exact /*x*/, Exact /*expected*/) { return Exact(0x1p-12); }, 1};
  for (const ErrorBound& bound : {probit, logit}) {
    expect_within_bound(probe, 1, bound, sample_uniform(-5, 7));
    expect_within_bound(probe, 1, bound, sample_uniform(-100, 100));
  }
}

TEST_P(Conformance, NormalQuantileMeetsErrorBound) {
  const ErrorBound bound{ProbeFunction::quantile, [](Exact p) { return quantile(standard, p); },
                         get_four_epsilon_bound};
  expect_within_bound(probe, epsilon(), bound, sample_uniform(1e-6, 1 - 1e-6));
  expect_within_bound(probe, epsilon(), bound, sample_log_uniform(3e-21, 1e-2));
}

TEST_P(Conformance, ProbitLinkMeetsErrorBound) {
  const ErrorBound log_probability{ProbeFunction::probit, [](Exact x) { return std::log(cdf(standard, x)); },
                                   get_four_epsilon_bound};
  const ErrorBound derivative{ProbeFunction::probit,
                              [](Exact x) { return pdf(standard, x) / cdf(standard, x); },
                              get_four_epsilon_bound, 1};
  expect_within_bound(probe, epsilon(), log_probability, sample_uniform(-100, 100));
  expect_within_bound(probe, epsilon(), log_probability, sample_uniform(-5, 5));
  expect_within_bound(probe, epsilon(), derivative, sample_uniform(-30, 30));
  expect_within_bound(probe, epsilon(), derivative, sample_uniform(-5, 7));
  const std::vector<Start> tail_results = probe(ProbeFunction::probit, {{-10}, {-40}, {-1e6}});
  EXPECT_NEAR(tail_results[0][0], -53.231285, 2e-5);
  EXPECT_NEAR(tail_results[1][0], -804.608442, 2e-4);
  EXPECT_NEAR(tail_results[2][1], 1e6, 0.5);
}

TEST_P(Conformance, LogitLinkMeetsErrorBound) {
  const ErrorBound log_probability{ProbeFunction::logit, [](Exact x) { return -std::log1p(std::exp(-x)); },
                                   get_four_epsilon_bound};
  const ErrorBound derivative{ProbeFunction::logit, [](Exact x) { return 1 / (1 + std::exp(x)); },
                              get_four_epsilon_bound, 1};
  for (const double limit : {8, 2000}) {
    expect_within_bound(probe, epsilon(), log_probability, sample_uniform(-limit, limit));
    expect_within_bound(probe, epsilon(), derivative, sample_uniform(-limit, limit));
  }
}

}  // namespace
}  // namespace manychain::test
