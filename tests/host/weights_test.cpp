// Tempered Gibbs: its weights in means, errors, quantiles, tables and plots.
#include <gtest/gtest.h>

#include <cmath>

#include "host/core/quantiles.hpp"
#include "host/models/uai_model.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

TEST(Weights, IntegerWeightEqualsRepeatedDraws) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    RandomSource random(seed, 0);
    std::vector<WeightedDraw> draws{{0, 1}};
    std::vector<double> copies{0};
    for (std::uint64_t i = 0; i < seed; ++i) {
      draws.push_back({random.normal(), static_cast<double>(random.below(4))});
      copies.insert(copies.end(), static_cast<std::size_t>(draws.back().weight), draws.back().value);
    }
    std::ranges::sort(copies);
    const auto at = [&](double level) {
      return copies[std::lround(std::ceil(level * static_cast<double>(copies.size()))) - 1];
    };
    EXPECT_EQ(compute_quantiles(draws), (Quantiles{at(0.05), at(0.5), at(0.95)}));
  }
}

// Without its weights, this chain has an sd of 1.7.
TEST(Weights, SummaryAndDensityMatchTarget) {
  SampleOptions options = make_seeded_options();
  options.kernel = "tempered-gibbs:power=0.2";
  options.with_plots = true;
  options.thin = 3;
  const SampleResult result = sample(*make_gaussian({2, 0}), options);
  ASSERT_TRUE(result.converged);
  const QuantitySummary& x = result.quantities[0];
  EXPECT_NEAR(x.sd, 1, 0.045);
  EXPECT_NEAR(x.q05, -1.645, 0.08);
  EXPECT_NEAR(x.q95, 1.645, 0.08);
  EXPECT_NEAR(std::ranges::max(result.plots[0].density), 0.399, 0.06);
}

TEST(Weights, IntervalsHaveNominalCoverageWithFewChains) {
  const FactorGraph graph = make_random_graph({3, 2, 4}, 6, 0, 2);
  const ModelPointer model = make_uai_model(graph, {}, "graph");
  const ExactResult truth = exact(*model);
  for (const std::uint32_t chains : {16, 512}) {
    double covered_count = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      SampleOptions options = make_seeded_options(seed);
      options.kernel = "tempered-gibbs";
      options.chains = chains;
      options.warmup = 200;
      options.steps = 51200 / chains;
      const SampleResult result = sample(*model, options);
      for (std::size_t q = 0; q < truth.quantities.size(); ++q)
        covered_count +=
            std::abs(result.quantities[q].mean - truth.quantities[q].mean) < 2 * result.quantities[q].mcse
                ? 1
                : 0;
    }
    EXPECT_NEAR(covered_count / 100 / static_cast<double>(truth.quantities.size()), 0.955, 0.03) << chains;
  }
}

TEST(Weights, VariancesMatchExactValuesAndDenseMatrix) {
  const FactorGraph graph = make_random_graph({3, 2, 4}, 6, 0, 2);
  const CompareResult result = compare(*make_uai_model(graph, {}, "graph"),
                                       make_compare_options({"gibbs", "tempered-gibbs"}, {1, 5}, 500));
  for (const VarianceRow& row : result.rows)
    EXPECT_NEAR(row.variance.value / row.exact_variance, 1, 0.1) << row.kernel;
  EXPECT_TRUE(result.orderings.empty());
  EXPECT_EQ(result.conclusions[1].guarantee, Guarantee::none);

  const std::vector<Assignment> states = list_states(graph);
  const Eigen::VectorXd weighted_target = probabilities(graph).cwiseProduct(compute_centred_sums(graph));
  Eigen::VectorXd propagated = compute_centred_sums(graph);
  for (Eigen::Index state = 0; state < propagated.size(); ++state)
    propagated[state] /= compute_tempered_rates(graph, states[state], 0.5).mean();
  const Eigen::MatrixXd step = make_tempered_matrix(graph, 0.5);
  double limit = weighted_target.dot(propagated);
  for (int lag = 0; lag < 2000; ++lag) limit += 2 * weighted_target.dot(propagated = step * propagated);
  EXPECT_NEAR(result.rows[2].exact_asymptotic_variance / limit, 1, 1e-8);
}

}  // namespace
}  // namespace manychain::test
