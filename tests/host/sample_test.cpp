// sample, through the library's interface.
#include <cmath>

#include "host/diagnostics/summary.hpp"
#include "host/io/uai.hpp"
#include "host/models/uai_model.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

ModelPointer uai(const std::string& text, const Evidence& evidence = {}) {
  return make_uai_model(parse_uai(text, "model.uai"), evidence, "model.uai");
}

TEST(Sample, RegressionSamplersMatchQuadratureAtRequestedPrecision) {
  for (const auto& [link, kernel] : std::vector<std::pair<Link, const char*>>{{Link::probit, "hmc"},
                                                                              {Link::probit, "gibbs"},
                                                                              {Link::probit, "metropolis"},
                                                                              {Link::logit, "hmc"}}) {
    const RegressionExample example = make_random_regression(link, 40, 2);
    const Posterior truth = compute_by_quadrature(example);
    SampleOptions options = make_seeded_options();
    options.kernel = kernel;
    options.mcse = 0.002;
    const SampleResult result = sample(*example.model(), options);
    EXPECT_TRUE(result.converged) << kernel;
    for (int j = 0; j < 2; ++j) {
      const QuantitySummary& actual = result.quantities[j];
      EXPECT_LE(actual.mcse, options.mcse * actual.sd) << kernel;
      EXPECT_NEAR(actual.mean, truth.mean[j], 4 * actual.mcse) << kernel;
      EXPECT_NEAR(actual.sd, truth.sd[j], 4 * options.mcse * actual.sd) << kernel;
    }
  }
}

TEST(Sample, IntervalsHaveNominalCoverageForAnyChainCount) {
  const RegressionExample example = make_random_regression(Link::probit, 30, 2);
  const Posterior truth = compute_by_quadrature(example);
  const ModelPointer model = example.model();
  for (const std::uint32_t chains : {4, 100, 1024}) {
    constexpr int run_count = 300;
    int covered_count = 0;
    for (int seed = 0; seed < run_count; ++seed) {
      SampleOptions options = make_seeded_options(seed);
      options.chains = chains;
      options.mcse = 0.02;
      const SampleResult result = sample(*model, options);
      ASSERT_TRUE(result.converged) << chains << " chains, seed " << seed;
      covered_count +=
          std::abs(result.quantities[1].mean - truth.mean[1]) < 1.96 * result.quantities[1].mcse ? 1 : 0;
    }
    EXPECT_NEAR(covered_count, 0.95 * run_count, 3.5 * std::sqrt(run_count * 0.95 * 0.05))
        << chains << " chains";
  }
}

TEST(Sample, DefaultPriorIsInvariantToScaleAndShift) {
  RegressionExample example = make_random_regression(Link::logit, 25, 3);
  SampleOptions options = make_seeded_options();
  options.steps = 32;  // a new origin makes the intercept another quantity, which may need another length
  const SampleResult before = sample(*make_model_from_csv(example.csv()), options);
  example.design.col(1) = (example.design.col(1) * 1e-9).array() + 1e-5;
  example.design.col(2) *= 1e12;
  const SampleResult after = sample(*make_model_from_csv(example.csv()), options);
  EXPECT_NEAR(after.quantities[1].mean * 1e-9, before.quantities[1].mean, 1e-4 * before.quantities[1].sd);
  EXPECT_NEAR(after.quantities[2].sd * 1e12, before.quantities[2].sd, 1e-4 * before.quantities[2].sd);
}

TEST(Sample, FlippedResponseNegatesPosterior) {
  RegressionExample example = make_random_regression(Link::probit, 60, 5);
  const SampleResult before = sample(*example.model(), make_seeded_options());
  example.signs *= -1;
  const SampleResult after = sample(*example.model(), make_seeded_options(2));
  for (int j = 0; j < 5; ++j) {
    EXPECT_NEAR(after.quantities[j].mean, -before.quantities[j].mean,
                4 * std::hypot(after.quantities[j].mcse, before.quantities[j].mcse));
  }
}

TEST(Sample, ResultIsIndependentOfThreadCount) {
  for (const ModelPointer& model :
       {make_random_regression(Link::probit, 60, 5).model(), make_potts({4, 4, 3, 0.5})}) {
    SampleOptions options = make_seeded_options();
    options.threads = 1;
    const SampleResult one = sample(*model, options);
    options.threads = 3;
    const SampleResult three = sample(*model, options);
    EXPECT_EQ(one.run.steps, three.run.steps);
    EXPECT_EQ(one.quantities[1].mean, three.quantities[1].mean);
    EXPECT_EQ(one.quantities[1].mcse, three.quantities[1].mcse);
  }
}

TEST(Sample, MarginalsOfRandomGraphsEqualEnumeration) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const FactorGraph graph = make_random_graph({2, 3, 1, 5, 4}, 8, 0, seed);
    SampleOptions options = make_seeded_options(seed);
    options.kernel = site_sampler_names[seed % site_sampler_names.size()];
    const SampleResult result = sample(*make_uai_model(graph, {}, "graph"), options);
    EXPECT_TRUE(result.converged);
    const Eigen::VectorXd weights = probabilities(graph);
    const std::vector<Assignment> states = list_states(graph);
    double marginal = 0;
    double log_density = 0;
    for (Eigen::Index i = 0; i < weights.size(); ++i) {
      marginal += states[i][3] == 2 ? weights[i] : 0;
      log_density += weights[i] * graph.log_density(states[i]);
    }
    EXPECT_NEAR(find_quantity(result, "x[3]=2").mean, marginal, 4.5 * find_quantity(result, "x[3]=2").mcse);
    EXPECT_NEAR(find_quantity(result, "log-density").mean, log_density,
                4.5 * find_quantity(result, "log-density").mcse);
  }
}

TEST(Sample, EvidenceFollowsBayesRuleForAnyTableOrder) {
  for (const char* text : {"BAYES 2 2 2 2 1 0 2 0 1 2 0.3 0.7 4 0.8 0.2 0.2 0.8",
                           "BAYES 2 2 2 2 2 1 0 1 0 4 0.8 0.2 0.2 0.8 2 0.3 0.7"}) {
    const SampleResult result = sample(*uai(text, {{1, 1}}), make_seeded_options());
    EXPECT_NEAR(find_quantity(result, "x[0]=1").mean, 0.903226, 4 * find_quantity(result, "x[0]=1").mcse);
    EXPECT_NEAR(find_quantity(result, "sum").mean, 1.903226, 4 * find_quantity(result, "sum").mcse);
    EXPECT_EQ(find_quantity(result, "x[1]=1").mean, 1);
    EXPECT_TRUE(find_quantity(result, "x[1]=1").constant);
    EXPECT_TRUE(std::isnan(find_quantity(result, "x[1]=1").rhat));
  }
}

TEST(Sample, TiedBitsAreExactByDefaultAndFailUnderGibbs) {
  const ModelPointer model = uai("MARKOV 2 2 2 1 2 0 1 4 1 0 0 1");
  SampleOptions options = make_seeded_options();
  EXPECT_NEAR(find_quantity(sample(*model, options), "x[0]=1").mean, 0.5, 0.0225);
  options.kernel = "gibbs";
  options.time_limit = 0.1;
  const SampleResult result = sample(*model, options);
  EXPECT_FALSE(result.converged);
  EXPECT_THAT(result.warnings.at(0), testing::AllOf(HasSubstr("x[0]=1"), HasSubstr("reducible")));
}

TEST(Sample, RejectsImpossibleEvidence) {
  EXPECT_THAT(get_input_error([] {
                sample(*uai("MARKOV 3 2 2 2 1 2 0 1 4 1 0 0 1", {{0, 0}, {1, 1}}), make_seeded_options());
              }),
              HasSubstr("the evidence is impossible"));
}

TEST(Sample, FailsWithoutWarmup) {
  SampleOptions options = make_seeded_options();
  options.warmup = 0;
  options.steps = 100;
  const SampleResult result = sample(*make_potts({6, 6, 3, 0.5}), options);
  EXPECT_FALSE(result.converged);
  EXPECT_EQ(result.run.warmup, 0);
  EXPECT_EQ(result.run.steps, 100);
}

TEST(Sample, ComputesRhatFromOneDrawPerChain) {
  SampleOptions options = make_seeded_options();
  options.steps = 1;
  options.chains = 1024;  // 8 to a superchain
  const SampleResult result = sample(*make_random_regression(Link::probit, 30, 2).model(), options);
  EXPECT_TRUE(result.converged);
  EXPECT_NEAR(result.quantities[0].rhat, std::sqrt(1 + 1.0 / 8), 0.04);
}

TEST(Sample, QuantilesAndEssMatchNormalPrior) {
  for (const std::uint32_t thin : {1, 3}) {
    SampleOptions options = make_seeded_options();
    options.mcse = 0.003;
    options.thin = thin;
    const QuantitySummary actual =
        sample(*make_model_from_csv("y,a\n1,0", {.intercept = false, .prior_sd = 2}), options).quantities[0];
    EXPECT_NEAR(actual.q05, -2 * 1.644854, 0.06);
    EXPECT_NEAR(actual.q50, 0, 0.04);
    EXPECT_NEAR(actual.q95, 2 * 1.644854, 0.06);
    EXPECT_GE(actual.ess, 1 / (0.003 * 0.003));
  }
}

TEST(Sample, DiscreteQuantilesLieInSupport) {
  const SampleResult result = sample(*uai("MARKOV 1 5 1 1 0 5 2 20 40 35 3"), make_seeded_options());
  const auto quantiles = [&](const char* name) {
    return std::array{find_quantity(result, name).q05, find_quantity(result, name).q50,
                      find_quantity(result, name).q95};
  };
  EXPECT_THAT(quantiles("sum"), testing::ElementsAre(1, 2, 3));
  EXPECT_THAT(quantiles("x[0]=2"), testing::ElementsAre(0, 0, 1));
  EXPECT_THAT(quantiles("x[0]=4"), testing::ElementsAre(0, 0, 0));
}

// The same seed gives both precisions the same starts and nearly the same proposals.
TEST(Sample, MixedPrecisionMatchesDoubleOnMillionRows) {
  RegressionExample example = make_random_regression(Link::probit, 1'000'000, 2);
  std::sort(example.signs.begin(),
            example.signs.begin() + 500'000);  // long runs of one outcome are the worst case for a sum
  const ModelPointer model = example.model();
  for (const char* kernel : {"hmc:step-size=0.8:leapfrog=2", "gibbs"}) {
    SampleOptions options = make_seeded_options();
    options.kernel = kernel;
    options.chains = 32;
    options.warmup = 0;
    options.steps = 3;
    const SampleResult mixed = sample(*model, options);
    options.precision = Precision::full_double;
    const SampleResult exact = sample(*model, options);
    for (int j = 0; j < 2; ++j) {
      EXPECT_NEAR(mixed.quantities[j].mean, exact.quantities[j].mean, 1e-3 * exact.quantities[j].sd)
          << kernel;
    }
  }
}

TEST(Sample, SmallSdWithLargeMeanIsNotConstant) {
  constexpr double steps = 1e8;
  constexpr double mean = 1e9;
  const kernels::SumLayout layout{.measured_count = 1};
  ChainStatistics sums{{2, 2},
                       layout,
                       static_cast<std::uint32_t>(steps),
                       std::vector<kernels::Moments>(std::size_t{2} * layout.slot_count())};
  for (const std::size_t chain : {0, 1}) {
    const double chain_mean = mean + 100.0 * static_cast<double>(chain);
    sums.moments[2 * std::size_t{layout.sum_slot(0, 0)} + chain].mean = steps * chain_mean;
    sums.moments[2 * std::size_t{layout.square_slot(0, 0)} + chain].mean =
        steps * (chain_mean * chain_mean + 1e8);
  }
  Window window;
  window.add(sums, false);
  EXPECT_NEAR(summarise(window, 0).sd, 1e4, 1);
}

TEST(Sample, UsesGivenParametersUnchanged) {
  SampleOptions options = make_seeded_options();
  options.kernel = "hmc:leapfrog=7:step-size=0.25";
  const KernelRun kernel =
      sample(*make_random_regression(Link::logit, 30, 2).model(), options).run.kernels.at(0);
  EXPECT_EQ(kernel.kernel, options.kernel);
  EXPECT_EQ(kernel.leapfrog_steps, 7);
  EXPECT_EQ(kernel.step_size, 0.25);
}

TEST(Sample, PropagatesProgressCallbackException) {
  SampleOptions options = make_seeded_options();
  options.on_progress = [](const Progress& progress) {
    if (progress.phase == "sampling") throw std::logic_error("enough");
  };
  EXPECT_THROW(sample(*make_potts({4, 4, 2, 0.2}), options), std::logic_error);
}

}  // namespace
}  // namespace manychain::test
