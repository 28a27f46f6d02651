// Exact results, tested against dense matrices built from the textbook rules.
#include <Eigen/Eigenvalues>
#include <cmath>

#include "host/diagnostics/conclusions.hpp"
#include "host/models/uai_model.hpp"
#include "host/samplers/registry.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// The exact results do not depend on the sampling, so the run is minimal.
CompareResult compare_exactly(const FactorGraph& graph, const std::vector<std::string>& kernels,
                              const std::vector<std::uint32_t>& thin = {1}, std::uint32_t step_count = 10,
                              std::uint32_t warmup = 0) {
  CompareOptions options = make_compare_options(kernels, thin, step_count);
  options.chains = 2;
  options.warmup = warmup;
  options.exact = ExactChoice::always;
  return compare(*make_uai_model(graph, {}, "graph"), options);
}

VectorXd compute_eigenvalues(const MatrixXd& reversible_difference, const VectorXd& pi) {
  const MatrixXd symmetric =
      pi.cwiseSqrt().asDiagonal() * reversible_difference * pi.cwiseSqrt().cwiseInverse().asDiagonal();
  return Eigen::SelfAdjointEigenSolver<MatrixXd>(symmetric, Eigen::EigenvaluesOnly).eigenvalues();
}

// The finite variance is the limit plus a constant over the length, once the chain has mixed.
void expect_variances(const VarianceRow& row, const FactorGraph& graph, const std::vector<MatrixXd>& cycle,
                      int step_count) {
  const auto compute_variance_at = [&](int length) {
    return compute_finite_variance(graph, cycle, compute_centred_sums(graph), length,
                                   static_cast<int>(row.thin));
  };
  EXPECT_NEAR(row.exact_variance / compute_variance_at(step_count), 1, 1e-8)
      << row.kernel << ", thin " << row.thin;
  EXPECT_NEAR(row.exact_asymptotic_variance / (2 * compute_variance_at(2520) - compute_variance_at(1260)), 1,
              1e-7)
      << row.kernel << ", thin " << row.thin;
}

TEST(Exact, RandomScanVariancesMatchDenseMatricesWithZerosAndTies) {
  for (const FactorGraph& graph :
       {make_random_graph({2, 5, 3}, 6, 0, 1), make_random_graph({4, 3, 3}, 5, 0.1, 4),
        FactorGraph{{5, 4}, {{{0}, {0, 0, -0.3, 0, -0.3}}}}, make_potts_graph({2, 2, 3, 0.4})}) {
    for (const VarianceRow& row : compare_exactly(graph, site_sampler_names, {1, 2, 7}, 45).rows) {
      expect_variances(row, graph, {make_transition_matrix(graph, row.kernel)}, 45);
    }
  }
}

TEST(Exact, SystematicVariancesDependOnSweepOffset) {
  const FactorGraph graph = make_random_graph({3, 2, 4}, 6, 0, 2);
  for (const std::string kernel : {"gibbs", "zdnam"}) {
    for (const std::uint32_t warmup : {0, 4}) {
      std::vector<MatrixXd> cycle;
      cycle.reserve(3);
      for (std::size_t step = 0; step < 3; ++step)
        cycle.push_back(make_site_matrix(graph, kernel, (warmup + step) % 3));
      for (const VarianceRow& row :
           compare_exactly(graph, {kernel + ":scan=systematic"}, {1, 2, 3, 6}, 500, warmup).rows) {
        expect_variances(row, graph, cycle, 500);
      }
    }
  }
}

TEST(Exact, RandomOrderSweepMatchesMeanOverPermutations) {
  const FactorGraph graph = make_random_graph({3, 2, 4}, 6, 0, 3);
  std::vector<std::size_t> order{0, 1, 2};
  MatrixXd sweep = MatrixXd::Zero(24, 24);
  do {
    sweep += make_site_matrix(graph, "unam", order[0]) * make_site_matrix(graph, "unam", order[1]) *
             make_site_matrix(graph, "unam", order[2]) / 6;
  } while (std::next_permutation(order.begin(), order.end()));
  const MatrixXd identity = MatrixXd::Identity(24, 24);
  expect_variances(compare_exactly(graph, {"unam:scan=random-order"}, {3}, 30).rows[0], graph,
                   {identity, identity, sweep}, 30);
}

TEST(Exact, MatchesSamplingForEverySamplerAndScan) {
  std::vector<std::string> kernels;
  for (const std::string& kernel : site_sampler_names) {
    for (const char* scan : {"random", "systematic", "random-order", "checkerboard"})
      kernels.push_back(kernel + ":scan=" + scan);
  }
  CompareOptions options = make_compare_options(kernels, {1, 3}, 101);
  options.quantities = {"equal-neighbours"};
  options.chains = 16384;
  options.exact = ExactChoice::always;
  for (const VarianceRow& row : compare(*make_potts({2, 3, 3, 0.3}), options).rows) {
    EXPECT_NEAR(row.variance.value / row.exact_variance, 1, 4.5 * std::sqrt(2.0 / 16384))
        << row.kernel << ", thin " << row.thin;
  }
}

TEST(Exact, GapsAndOrderingsMatchDenseEigenvaluesAndTheorems) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const FactorGraph graph = make_random_graph({3, 5, 2}, 6, 0, seed);
    const VectorXd pi = probabilities(graph);
    const CompareResult result = compare_exactly(graph, site_sampler_names);
    for (const KernelRun& kernel : result.run.kernels) {
      EXPECT_NEAR(kernel.exact->spectral_gap,
                  1 - compute_eigenvalues(make_transition_matrix(graph, kernel.kernel), pi)[28], 1e-8);
    }
    ASSERT_EQ(result.orderings.size(), 30);
    for (const Ordering& order : result.orderings) {
      const MatrixXd difference =
          make_transition_matrix(graph, order.worse) - make_transition_matrix(graph, order.better);
      EXPECT_EQ(order.efficiency, compute_eigenvalues(difference, pi)[0] > -1e-10);
      EXPECT_EQ(order.peskun, (difference - MatrixXd(difference.diagonal().asDiagonal())).maxCoeff() < 1e-11);
      for (const Theorem& theorem :
           list_theorems(make_sampler(*make_potts({2, 2, 3}), order.better)->get_entry())) {
        if (order.worse != theorem.worse) continue;
        EXPECT_TRUE(*order.efficiency && (order.peskun || !theorem.is_peskun))
            << order.better << " over " << order.worse;
      }
    }
  }
}

TEST(Exact, DetectsIrreversiblePeriodicAndReducibleChains) {
  const auto get_properties = [](const FactorGraph& graph, const std::string& kernel) {
    const ChainProperties chain = *compare_exactly(graph, {kernel}).run.kernels[0].exact;
    EXPECT_TRUE(chain.stationary);
    return std::tuple(chain.reversible, chain.irreducible, chain.period);
  };
  const FactorGraph coupled = make_potts_graph({2, 2, 3, 0.4});
  const FactorGraph flat{{2, 2, 2}, {}};
  const FactorGraph equal_bits{{2, 2}, {{{0, 1}, {0, std::log(0.0), std::log(0.0), 0}}}};
  EXPECT_EQ(get_properties(coupled, "gibbs"), std::tuple(true, true, 1U));
  EXPECT_EQ(get_properties(coupled, "gibbs:scan=systematic"), std::tuple(false, true, 1U));
  EXPECT_EQ(get_properties(coupled, "zdnam:scan=random-order"), std::tuple(true, true, 1U));
  EXPECT_EQ(get_properties(flat, "metropolis"), std::tuple(true, true, 2U));
  EXPECT_EQ(get_properties(flat, "metropolis:scan=systematic"), std::tuple(true, false, 2U));
  EXPECT_EQ(get_properties(equal_bits, "gibbs"), std::tuple(true, false, 1U));

  const VarianceRow stuck = compare_exactly(equal_bits, {"gibbs"}).rows[0];
  EXPECT_NEAR(stuck.exact_variance, 10, 1e-9);
  EXPECT_TRUE(std::isnan(stuck.exact_asymptotic_variance));
}

// A sum of n independent bits under random-scan Gibbs has the asymptotic variance (2n - 1) sum of p(1 - p).
TEST(Exact, SolvesLargeModelsOnRequestAndRejectsOversizedModels) {
  FactorGraph bits{std::vector<std::uint32_t>(17, 2), {}};
  double variance = 0;
  for (std::uint32_t site = 0; site < 17; ++site) {
    const double p = 0.1 + 0.04 * site;
    bits.factors.push_back({{site}, {std::log(1 - p), std::log(p)}});
    variance += p * (1 - p);
  }
  EXPECT_NEAR(compare_exactly(bits, {"gibbs"}).rows[0].exact_asymptotic_variance, 33 * variance, 1e-7);
  EXPECT_TRUE(std::isnan(
      compare(*make_uai_model(bits, {}, "bits"), make_compare_options({"gibbs", "barker"}, {1}, 10))
          .rows[0]
          .exact_variance));
  EXPECT_THAT(get_input_error([&] { compare_exactly(bits, {"gibbs:scan=random-order"}); }),
              HasSubstr("transitions, and the limit is"));
  bits.cardinalities.resize(21, 2);
  EXPECT_THAT(get_input_error([&] { compare_exactly(bits, {"gibbs"}); }), HasSubstr("2097152 states"));
}

}  // namespace
}  // namespace manychain::test
