// The choice of a sampler for a discrete model, and comparisons of samplers whose steps differ in work.
#include <gmock/gmock.h>

#include "host/models/uai_model.hpp"
#include "tests/support/discrete_cases.hpp"

namespace manychain::test {
namespace {

// A run of one step, which shows the choice.
RunRecord run_default(const Model& model) {
  SampleOptions options = make_seeded_options();
  options.warmup = options.steps = 1;
  return sample(model, options).run;
}

// Every pair has a table, so no junction tree fits.
FactorGraph make_complete_graph(double coupling_sd) {
  RandomSource random(1, 0);
  FactorGraph graph{std::vector(40, 2U), {}};
  for (std::uint32_t first = 0; first < 40; ++first) {
    for (std::uint32_t second = 0; second < first; ++second) {
      const double coupling = coupling_sd * random.normal();
      graph.factors.push_back({{first, second}, {coupling, 0, 0, coupling}});
    }
  }
  return graph;
}

TEST(DefaultSampler, FollowsTheModelAndThePilot) {
  FactorGraph tied = make_complete_graph(0.02);
  tied.factors.push_back({{0, 1}, {0, -infinity, -infinity, 0}});
  const std::vector<std::pair<ModelPointer, std::string>> cases{
      {make_uai_model(make_coupled_graph(30, 3, 1), {}, "graph"), "exact"},
      {make_uai_model(make_complete_graph(0.02), {}, "graph"), "gibbs:scan=systematic"},
      {make_uai_model(make_complete_graph(3), {}, "graph"), "parallel-tempering"},
      {make_uai_model(tied, {}, "graph"), "blocked-gibbs:max-table=64"},
      {make_potts({12, 12, 2, 0.9}), "swendsen-wang"},
      {make_potts({12, 12, 2, -0.9}), "swendsen-wang"}};
  for (const auto& [model, expected] : cases) {
    const RunRecord run = run_default(*model);
    EXPECT_EQ(run.kernels[0].kernel, expected);
    EXPECT_THAT(run.facts.back().text, testing::StartsWith(expected + ", because"));
  }
  EXPECT_EQ(run_default(*make_potts({12, 12, 2, 0.3})).kernels[0].kernel, "gibbs:scan=systematic");
}

TEST(BlockedGibbs, PlanningEndsAtTimeLimit) {
  SampleOptions options = make_seeded_options();
  options.kernel = "blocked-gibbs";
  options.time_limit = 0.01;
  const SampleResult result = sample(*make_potts({700, 700, 2, 1}), options);
  EXPECT_FALSE(result.converged);
  EXPECT_THAT(result.warnings.at(0), testing::HasSubstr("planning of blocked-gibbs"));
}

TEST(SweepComparison, GivesEqualSweepsUnlessStepsAreFixed) {
  CompareOptions options = make_compare_options({"gibbs:scan=systematic", "swendsen-wang"}, {1}, 900);
  options.quantities = {"equal-neighbours"};
  options.chains = 2048;
  const ModelPointer model = make_potts({3, 3, 2, 0.6});
  const CompareResult equal_steps = compare(*model, options);
  EXPECT_EQ(equal_steps.run.kernels[1].steps, 900);
  options.steps.reset();
  const CompareResult result = compare(*model, options);
  EXPECT_TRUE(result.converged);
  EXPECT_EQ(result.run.kernels[0].steps, 9 * result.run.kernels[1].steps);
  EXPECT_DOUBLE_EQ(result.rows[1].ratio_per_sweep.value, 9 * result.rows[1].ratio.value);
  EXPECT_NEAR(result.rows[0].variance.value / result.rows[0].exact_variance, 1, 0.14);
  EXPECT_NEAR(result.rows[1].ratio.value / equal_steps.rows[1].ratio.value, 1, 0.28);
}

}  // namespace
}  // namespace manychain::test
