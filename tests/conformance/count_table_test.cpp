// The zero-inflated Poisson table, and the variates that it needs.
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "host/diagnostics/summary.hpp"
#include "host/models/zip.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

using kernels::ProbeFunction;

// The Kolmogorov-Smirnov statistic times sqrt(n), which exceeds 2.5 with probability 1e-5.
template <class Cdf>
double compute_ks_statistic(std::vector<Start> draws, Cdf cdf) {
  std::ranges::sort(draws);
  const auto count = static_cast<double>(draws.size());
  double max_distance = 0;
  for (std::size_t i = 0; i < draws.size(); i += 16)
    max_distance =
        std::max(max_distance, std::abs(cdf(draws[i][0]) - (static_cast<double>(i) + 0.5) / count));
  return max_distance * std::sqrt(count);
}

TEST_P(Conformance, GammaDrawsMatchDistributionAtEveryShape) {
  for (const double shape : {1.0, 2.0, 37.0, 3000.0, 1e7}) {
    const std::vector<Start> draws =
        probe(ProbeFunction::gamma, std::vector<Start>(scale_chain_count(64000), {shape}));
    EXPECT_LT(compute_ks_statistic(draws, [&](double x) { return boost::math::gamma_p(shape, x); }), 2.5)
        << shape;
  }
}

TEST_P(Conformance, GeneralisedInverseGaussianDrawsMatchDistribution) {
  for (const Start& parameters : {Start{0, 1e-4, 1e-3}, {1, 0.01, 0.5}, {35, 200, 150}, {-900, 3, 5000}}) {
    constexpr double spacing = 1e-4;  // of a grid on the log, from -15 to 15
    std::vector<double> log_densities;
    for (int i = 0; i < 300000; ++i) {
      const double x = i * spacing - 15;
      log_densities.push_back(parameters[0] * x - parameters[1] * std::exp(x) - parameters[2] * std::exp(-x));
    }
    std::vector<double> cumulative{0};
    const double max_log_density = std::ranges::max(log_densities);
    for (const double log : log_densities)
      cumulative.push_back(cumulative.back() + std::exp(log - max_log_density));
    const auto cdf = [&](double x) {
      return cumulative[std::lround((std::log(x) + 15) / spacing + 0.5)] / cumulative.back();
    };
    EXPECT_LT(compute_ks_statistic(probe(ProbeFunction::inverse_gaussian,
                                         std::vector<Start>(scale_chain_count(32000), parameters)),
                                   cdf),
              2.5)
        << parameters[0];
  }
}

// With pi and the alphas integrated out, one column of the counts 0 and 3 leaves an integral over beta.
TEST_P(Conformance, ZipGibbsMatchesPosteriorOfOneColumn) {
  double mass = 0;
  double beta_moment = 0;
  double pi_moment = 0;
  for (int i = 0; i < 40000; ++i) {
    const double beta = (i + 0.5) / 1000;
    const double common = std::exp(-beta) * std::pow(beta, 3) / std::pow(1 + beta, 4);
    mass += common * (1.0 / 6 + 1.0 / 3 / (1 + beta));
    beta_moment += beta * common * (1.0 / 6 + 1.0 / 3 / (1 + beta));
    pi_moment += common * (1.0 / 12 + 1.0 / 12 / (1 + beta));
  }
  for (const char* sampler : {"gibbs", "gibbs:scale-move=off:ridge-move=off"}) {
    ChainBatch chains = start(*read_zip({"count\n0\n3\n", "counts"}), {sampler, scale_chain_count(4100)});
    const Window window = run_window(chains, 30, 30);
    EXPECT_NEAR(summarise(window, 2).mean, beta_moment / mass, 4.5 * summarise(window, 2).mcse) << sampler;
    EXPECT_NEAR(summarise(window, 3).mean, pi_moment / mass, 4.5 * summarise(window, 3).mcse) << sampler;
  }
}

TEST_P(Conformance, ZipSumsDifferByRowCountMinusColumnCount) {
  for (const auto& [row_count, column_count] : {std::pair{37U, 5U}, {3U, 11U}}) {
    ChainBatch chains =
        start(*make_random_zip(row_count, column_count, 2).model, {"gibbs", scale_chain_count(2050)});
    const Window window = run_window(chains, 10, 10);
    const ChainStatistics& sums = window.statistics();
    const std::uint32_t alpha = sums.sum_slot(0, row_count + 2 * column_count);
    const std::uint32_t beta = sums.sum_slot(0, row_count + 2 * column_count + 1);
    EXPECT_NEAR(sums.compute_mean_per_step(alpha) - sums.compute_mean_per_step(beta),
                static_cast<double>(row_count) - column_count,
                4.5 * window.estimate_standard_error({{alpha, 1}, {beta, -1}}, 0));
  }
}

}  // namespace
}  // namespace manychain::test
