// compare, against variances computed from transition matrices.
#include <cmath>

#include "host/models/uai_model.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

double compute_exact_variance(const FactorGraph& graph, const std::string& kernel, int steps, int thin) {
  return compute_finite_variance(graph, {make_transition_matrix(graph, kernel)}, compute_centred_sums(graph),
                                 steps, thin);
}

bool covers(const Estimate& estimate, double truth) { return estimate.low < truth && truth < estimate.high; }

TEST(Compare, VariancesMatchExactValuesForEverySamplerAndStride) {
  const FactorGraph graph = make_random_graph({3, 2, 4}, 5, 0, 1);
  CompareOptions options = make_compare_options(site_sampler_names, {1, 7, 50}, 100);
  options.chains = 50000;
  const CompareResult result = compare(*make_uai_model(graph, {}, "graph"), options);
  ASSERT_EQ(result.rows.size(), 18);
  for (const VarianceRow& row : result.rows) {
    const double truth = compute_exact_variance(graph, row.kernel, 100, static_cast<int>(row.thin));
    EXPECT_NEAR(row.variance.value / truth, 1, 4 * std::sqrt(2.0 / 50000))
        << row.kernel << ", thin " << row.thin;
    EXPECT_NEAR(row.ratio.value, row.variance.value / result.rows[0].variance.value, 1e-12);
  }
}

TEST(Compare, IntervalsCoverVariancesAndPairedAndUnpairedRatios) {
  constexpr int run_count = 400;
  const FactorGraph graph = make_random_graph({3, 2, 4}, 5, 0, 2);
  const ModelPointer model = make_uai_model(graph, {}, "graph");
  const double baseline = compute_exact_variance(graph, "gibbs", 60, 1);
  CompareOptions options = make_compare_options({"gibbs", "barker"}, {1, 4}, 60);
  options.chains = 1024;
  std::array<int, 3> covered{};
  for (int seed = 0; seed < run_count; ++seed) {
    options.seed = seed;
    const CompareResult result = compare(*model, options);
    ASSERT_TRUE(result.converged) << seed;
    covered[0] += covers(result.rows[0].variance, baseline) ? 1 : 0;
    covered[1] +=
        covers(result.rows[1].ratio, compute_exact_variance(graph, "gibbs", 60, 4) / baseline) ? 1 : 0;
    covered[2] +=
        covers(result.rows[2].ratio, compute_exact_variance(graph, "barker", 60, 1) / baseline) ? 1 : 0;
  }
  for (const int count : covered)
    EXPECT_NEAR(count, 0.95 * run_count, 3.5 * std::sqrt(run_count * 0.95 * 0.05));
}

TEST(Compare, ThinningReversesOrderOfGibbsAndMetropolisOnOneSite) {
  const ModelPointer model = make_uai_model({{2}, {{{0}, {std::log(0.4), std::log(0.6)}}}}, {}, "site");
  const CompareResult result = compare(*model, make_compare_options({"gibbs", "metropolis"}, {1, 2}, 2000));
  const std::vector<double> limits{0.24, 0.48, 0.048, 1.248};
  for (std::size_t i = 0; i < limits.size(); ++i)
    EXPECT_NEAR(result.rows[i].variance.value / limits[i], 1, 0.09);
}

TEST(Compare, ShortStationaryChainsPassWithWarning) {
  CompareOptions options = make_compare_options({"gibbs"}, {1}, 10);
  options.quantities = {};
  for (const std::uint32_t chains : {8, 4096}) {
    options.chains = chains;
    const CompareResult result = compare(*make_potts({4, 4, 3, 0.5}), options);
    EXPECT_TRUE(result.converged);
    EXPECT_THAT(result.warnings.at(0), HasSubstr("autocorrelation times"));
  }
}

TEST(Compare, DefaultLengthIsSufficientAndMultipleOfStrides) {
  CompareOptions options = make_compare_options({}, {1, 3, 8}, 1);
  options.steps.reset();
  options.quantities = {};
  const CompareResult result = compare(*make_potts({4, 4, 3, 0.5}), options);
  EXPECT_EQ(result.run.kernels.size(), 6);
  EXPECT_EQ(result.run.steps % 24, 0);
  EXPECT_THAT(result.warnings, testing::IsEmpty());
}

TEST(Compare, DefaultLengthKeepsBiasInsideInterval) {
  CompareOptions options = make_compare_options({"gibbs", "barker", "zdnam:scan=systematic"}, {1}, 1);
  options.steps.reset();
  options.quantities = {};
  for (const VarianceRow& row : compare(*make_potts({2, 3, 3, 0.9}), options).rows) {
    EXPECT_LT(std::abs(row.exact_variance / row.exact_asymptotic_variance - 1),
              (row.variance.high / row.variance.value - 1) / 2.5);
  }
}

TEST(Compare, ReachesRatioPrecisionOrFails) {
  const ModelPointer rare = make_uai_model({{2, 2}, {{{0}, {0, -7}}}}, {}, "graph");
  CompareOptions options = make_compare_options({"gibbs", "metropolis"}, {1}, 200);
  options.quantities = {"x[0]=1"};
  options.ratio_precision = 0.05;
  const CompareResult result = compare(*rare, options);
  EXPECT_TRUE(result.converged);
  EXPECT_LE(result.rows[1].ratio.high, 1.05 * result.rows[1].ratio.value);
  EXPECT_GT(result.run.chains, 20000);  // normal averages would need 6,500

  options.chains = 1000;
  const CompareResult fixed = compare(*rare, options);
  EXPECT_FALSE(fixed.converged);
  EXPECT_THAT(fixed.warnings.back(), HasSubstr("the precision was not reached"));
}

TEST(Compare, BestStrideAtEqualCostMatchesExactValue) {
  const ModelPointer model = make_uai_model(make_random_graph({3, 2, 4}, 5, 0, 1), {}, "graph");
  for (const double cost : {0.0, 3.0, 1000.0}) {
    CompareOptions options = make_compare_options({"barker"}, {1, 5, 50}, 1000);
    options.record_cost = cost;
    const CompareResult result = compare(*model, options);
    const auto exact_cost = [&](const VarianceRow& row) {
      return row.exact_variance * (1 + cost / row.thin);
    };
    const VarianceRow best = std::ranges::min(result.rows, {}, exact_cost);
    EXPECT_EQ(result.best_strides.at(0).thin, best.thin) << cost;
    EXPECT_NEAR(best.ratio_at_equal_cost.value * exact_cost(result.rows[0]) / exact_cost(best), 1, 0.08);
    EXPECT_EQ(best.thin, cost == 0 ? 1 : cost == 3 ? 5 : 50);
  }
}

TEST(Compare, GuaranteesRequireTheorem) {
  CompareOptions options = make_compare_options(
      {"metropolised-gibbs", "gibbs", "unam", "zdnam", "unam:scan=systematic"}, {1, 2, 7}, 200);
  options.exact = ExactChoice::never;
  options.chains = 16384;
  const CompareResult result =
      compare(*make_uai_model(make_random_graph({3, 3, 4}, 5, 0, 1), {}, "graph"), options);
  std::vector<std::string> guarantees;
  guarantees.reserve(result.conclusions.size());
  for (const Conclusion& conclusion : result.conclusions)
    guarantees.emplace_back(to_string(conclusion.guarantee));
  EXPECT_THAT(guarantees, testing::ElementsAre("no better", "none",  // 7 does not divide 200
                                               "no better", "no better", "no better", "no worse", "none",
                                               "none", "none", "none", "none", "none", "none", "none"));
  EXPECT_EQ(result.rows[3].finding, Finding::worse);
  EXPECT_EQ(result.rows[12].finding, Finding::better);
  EXPECT_THAT(result.conclusions[2].text, HasSubstr("gibbs against metropolised-gibbs: per step worse;"));
}

TEST(Compare, FrozenChainTestDoesNotCountAsWarmup) {
  CompareOptions options = make_compare_options({"gibbs:scan=systematic"}, {1}, 14);
  options.warmup = 30;
  options.chains = 65536;
  const FactorGraph bits{{2, 2, 2}, {{{0}, {0, 0.7}}, {{1}, {0, 1.1}}, {{2}, {0, 0.7}}}};
  EXPECT_EQ(compare(*make_uai_model(bits, {}, "bits"), options).run.warmup, 30);
}

TEST(Compare, FailsForReducibleSampler) {
  CompareOptions options = make_compare_options({"metropolis:scan=systematic"}, {1}, 900);
  options.quantities = {"equal-neighbours"};
  options.warmup = 900;
  const CompareResult result = compare(*make_potts({3, 3, 2, 0.2}), options);
  EXPECT_FALSE(result.converged);
  EXPECT_THAT(result.warnings, testing::Contains(HasSubstr("reducible under this scan")));
}

TEST(Compare, UnseenValueHasNoRatio) {
  CompareOptions options = make_compare_options({"gibbs", "barker"}, {1}, 100);
  options.quantities = {"x[0]=1"};
  const CompareResult result = compare(*make_uai_model({{2, 2}, {{{0}, {0, -25}}}}, {}, "graph"), options);
  EXPECT_TRUE(std::isnan(result.rows[1].ratio.value) && std::isnan(result.rows[1].variance.high));
  EXPECT_EQ(result.rows[1].finding, Finding::undecided);
}

TEST(Compare, RejectsStridesThatKeepNoDraw) {
  const ModelPointer model = make_uai_model(make_random_graph({2, 2}, 2, 0, 1), {}, "graph");
  EXPECT_THAT(get_input_error([&] { compare(*model, make_compare_options({}, {0}, 10)); }),
              HasSubstr("thin must be from 1"));
  EXPECT_THAT(get_input_error([&] { compare(*model, make_compare_options({}, {11}, 10)); }),
              HasSubstr("thin = 11 keeps no draw"));
}

TEST(Compare, TimedOutRunFailsAndStillHasRatios) {
  CompareOptions options = make_compare_options({"gibbs", "barker"}, {1}, 1'000'000'000);
  options.time_limit = 0.2;
  const CompareResult result =
      compare(*make_uai_model(make_random_graph({3, 3}, 2, 0, 1), {}, "graph"), options);
  EXPECT_FALSE(result.converged);
  EXPECT_THAT(result.warnings, testing::Contains(HasSubstr("the time ran out after")));
  EXPECT_GT(result.rows[1].ratio.value, 1);
}

}  // namespace
}  // namespace manychain::test
