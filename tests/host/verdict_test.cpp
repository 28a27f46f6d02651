// The diagnostics detect injected faults, and raise no false alarms.
#include <cmath>
#include <set>
#include <thread>

#include "host/models/uai_model.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/planted.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

std::string get_first_warning(const Model& model, SampleOptions options, const char* kernel) {
  options.kernel = kernel;
  const SampleResult result = sample(model, options);
  return result.converged ? "converged" : result.warnings.at(0);
}

SampleOptions make_fixed_options(std::uint32_t warmup, std::uint32_t steps, std::uint64_t seed = 1) {
  SampleOptions options = make_seeded_options(seed);
  options.warmup = warmup;
  options.steps = steps;
  return options;
}

ModelPointer make_rare_event_model(int rows) {
  std::string csv = "y\n1";
  for (int row = 1; row < rows; ++row) csv += "\n0";
  return make_model_from_csv(csv, {.prior_sd = 10});
}

// With one start for all, nested R-hat sees nothing.
TEST(Diagnostics, DetectsInitializationBiasAndDefaultWarmupRemovesIt) {
  const RegressionExample example = make_random_regression(Link::probit, 50, 2);
  FaultyModel model(example.model());
  model.shared_start = {30, 30};
  EXPECT_THAT(get_first_warning(model, make_fixed_options(15, 200), "metropolis"),
              HasSubstr("still drifting"));

  SampleOptions options = make_seeded_options();
  options.kernel = "metropolis";
  const SampleResult result = sample(model, options);
  EXPECT_TRUE(result.converged);
  EXPECT_NEAR(result.quantities[1].mean, compute_by_quadrature(example).mean[1],
              4 * result.quantities[1].mcse);
}

TEST(Diagnostics, GradientCheckDetectsBiasWithoutDrift) {
  FaultyModel model(make_random_regression(Link::probit, 50, 2).model());
  model.shared_start = {0.3, 0.3};
  EXPECT_THAT(get_first_warning(model, make_fixed_options(0, 1), "metropolis:step-size=0.001"),
              HasSubstr("do not fit the gradient"));
}

TEST(Diagnostics, DetectsOneFrozenChainAmongThousand) {
  FaultyModel model(make_random_regression(Link::probit, 50, 2).model());
  model.after_step = [](const FaultyModel::Chains& chains) {
    const std::size_t frozen = chains.count() > 700 ? 700 : 0;  // in the copy that looks longer, it is first
    chains.state(frozen, 0) = chains.state(frozen, 1) = 0.1;
    for (std::uint32_t slot = 0; slot < chains.launch.layout.slot_count(); ++slot)
      chains.sum(frozen, slot) = 0;
  };
  SampleOptions options = make_seeded_options();
  options.chains = 1024;
  options.steps = 12;
  EXPECT_THAT(get_first_warning(model, options, "hmc"), HasSubstr("1 chain was frozen"));

  options.warmup = 12;
  options.time_limit = 1;
  options.on_progress = [](const Progress& progress) {
    if (progress.phase.contains("tests")) std::this_thread::sleep_for(std::chrono::milliseconds(200));
  };
  EXPECT_THAT(get_first_warning(model, options, "hmc"), HasSubstr("the time ran out in the test"));
}

// It holds the standard error up, so a run that only grew would use up its time.
TEST(Diagnostics, ReducesStepSizeWhenSurrogateChainStalls) {
  const RegressionExample example = make_random_regression(Link::probit, 200, 2);
  FaultyModel model(example.model());
  model.after_step = [](const FaultyModel::Chains& chains) {
    if (chains.get_hmc_parameters().integrator != kernels::Integrator::surrogate ||
        chains.launch.steps.first_step < 8)
      return;
    chains.state(0, 0) = 40;
    chains.sum(0, kernels::SumLayout::moves_slot) = chains.sum(0, kernels::SumLayout::stalled_slot) = 0;
  };
  SampleOptions options = make_seeded_options();
  options.chains = 1024;
  options.time_limit = 600;
  const SampleResult result = sample(model, options);
  EXPECT_TRUE(result.converged);
  EXPECT_EQ(result.run.kernels[0].integrator, "rotation");
  EXPECT_LT(result.run.warmup, 10000);
  EXPECT_NEAR(result.quantities[1].mean, compute_by_quadrature(example).mean[1],
              4 * result.quantities[1].mcse);
}

// The chains agree with each other and do not drift, but their target is wrong in location or in scale.
TEST(Diagnostics, DetectsSamplerWithWrongTarget) {
  for (const char* kernel : {"hmc", "gibbs", "metropolis"}) {
    for (const bool shifts : {true, false}) {
      FaultyModel model(make_random_regression(Link::probit, 50, 2).model());
      SampleOptions options = make_seeded_options();
      options.steps = 100;
      EXPECT_EQ(get_first_warning(model, options, kernel), "converged");
      model.after_step = [shifts](const FaultyModel::Chains& chains) {
        for (std::size_t chain = 0; chain < chains.count(); ++chain) {
          chains.state(chain, 1) = shifts ? chains.state(chain, 1) + 0.1 : chains.state(chain, 1) * 0.9;
        }
      };
      EXPECT_THAT(get_first_warning(model, options, kernel), HasSubstr("do not fit the gradient")) << kernel;
    }
  }
}

TEST(Diagnostics, RareEventsPassByDefaultAndFailInShortGibbsRun) {
  const ModelPointer model = make_rare_event_model(10000);
  const SampleResult result = sample(*model, make_seeded_options());
  EXPECT_TRUE(result.converged);
  EXPECT_NEAR(result.quantities[0].mean, -3.8276, 4 * result.quantities[0].mcse);
  EXPECT_NEAR(result.quantities[0].sd, 0.2944, 0.04 * 0.2944);
  EXPECT_THAT(get_first_warning(*model, make_fixed_options(20, 40), "gibbs"),
              testing::AllOf(HasSubstr("Events are rare"), HasSubstr("hmc")));
}

// Bits that all interact, weakly unless nearly all are 1. Random states stay disordered for ever, and the
// ordered state holds almost all of the mass.
TEST(Diagnostics, DetectsNarrowModeUnreachableFromRandomStates) {
  constexpr std::uint32_t bits = 400;
  RandomSource random(1, 0);
  FactorGraph graph{std::vector<std::uint32_t>(bits, 2), {}};
  std::vector<double> all_ones(256);
  all_ones.back() = 0.35;
  while (graph.factors.size() < 900) {
    std::set<std::uint32_t> scope;
    while (scope.size() < 8) scope.insert(random.below(bits));
    graph.factors.push_back({{scope.begin(), scope.end()}, all_ones});
  }
  EXPECT_THAT(get_first_warning(*make_uai_model(graph, {}, "graph"), make_fixed_options(8000, 2000), "gibbs"),
              HasSubstr("disagree"));
}

TEST(Diagnostics, ReducibleModelFailsWithTwoChains) {
  const ModelPointer tied =
      make_uai_model({{2, 2}, {{{0, 1}, {0, std::log(0.0), std::log(0.0), 0}}}}, {}, "graph");
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    SampleOptions options = make_seeded_options(seed);
    options.kernel = "gibbs";
    options.chains = 2;
    options.time_limit = 0.02;
    EXPECT_FALSE(sample(*tied, options).converged) << seed;
  }
}

TEST(Diagnostics, FewChainsAfterFixedWarmupRunUntilRhatPasses) {
  const ModelPointer model = make_uai_model(make_random_graph({2, 3, 2}, 3, 0, 1), {}, "graph");
  for (const std::uint32_t chains : {4, 48}) {
    SampleOptions options = make_seeded_options();
    options.kernel = "gibbs";
    options.chains = chains;
    options.warmup = 1000;
    options.mcse = 0.05;
    EXPECT_TRUE(sample(*model, options).converged);
    CompareOptions comparison;
    static_cast<RunOptions&>(comparison) = options;
    EXPECT_TRUE(compare(*model, comparison).converged);
  }
}

// Whether the zeros of the second row are structural changes slowly, and explains a tenth of alpha[2]'s
// variance.
TEST(Diagnostics, WarmupCoversSlowComponentWithSmallVariance) {
  const ModelPointer model =
      read_zip({"a,b\n50000,30000\n0,0\n20000,10000\n40000,25000\n9000,6000", "counts"});
  constexpr int run_count = 30;
  double z_sum = 0;
  for (std::uint64_t seed = 0; seed < run_count; ++seed) {
    const SampleResult result = sample(*model, make_seeded_options(seed));
    EXPECT_TRUE(result.converged);
    z_sum += (find_quantity(result, "alpha[2]").mean - 0.90418) / find_quantity(result, "alpha[2]").mcse;
  }
  EXPECT_LT(std::abs(z_sum), 4 * std::sqrt(run_count));
}

// Every chain ends in the state 0, 0, 0, with the rounding errors of its own way there in its log density.
TEST(Diagnostics, IgnoresRoundingInConstantAndBoundsUnseenStates) {
  const ModelPointer model =
      read_uai({"MARKOV 3 2 2 2 3 2 0 1 2 1 2 2 0 2 4 0.9 3e-6 2e-6 7e-6 "
                "4 0.7 1e-6 4e-6 6e-6 4 0.6 5e-6 3e-6 2e-6",
                "graph"});
  SampleOptions options = make_seeded_options();
  options.kernel = "gibbs";
  const SampleResult result = sample(*model, options);
  EXPECT_TRUE(result.converged);
  EXPECT_TRUE(find_quantity(result, "log-density").constant);
  EXPECT_NEAR(find_quantity(result, "log-density").mean, std::log(0.9 * 0.7 * 0.6), 1e-5);
  EXPECT_EQ(find_quantity(result, "x[0]=1").mean, 0);
  EXPECT_EQ(find_quantity(result, "x[0]=1").unseen_bound, 3.0 / result.run.chains);
  EXPECT_GT(find_quantity(result, "x[0]=1").mcse, 0);
}

TEST(Diagnostics, UnseenBoundsCoverTrueProbabilities) {
  FactorGraph graph{std::vector<std::uint32_t>(40, 2), {}};
  for (std::uint32_t site = 0; site < 40; ++site) graph.factors.push_back({{site}, {0, -0.3 * site}});
  const ModelPointer model = make_uai_model(graph, {}, "graph");
  int unseen_count = 0;
  int miss_count = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const SampleResult result = sample(*model, make_seeded_options(seed));
    for (int site = 0; site < 40; ++site) {
      const QuantitySummary state = find_quantity(result, "x[" + std::to_string(site) + "]=1");
      unseen_count += state.constant ? 1 : 0;
      miss_count += state.constant && !(state.unseen_bound > 1 / (1 + std::exp(0.3 * site)) &&
                                        state.unseen_bound < 1e-3)
                        ? 1
                        : 0;
    }
  }
  EXPECT_GT(unseen_count, 50);
  EXPECT_LE(miss_count, 0.05 * unseen_count);
}

TEST(Diagnostics, WarningNamesSeparation) {
  RegressionExample example = make_random_regression(Link::probit, 30, 2);
  example.signs = (example.design.col(1).array() - 2).sign();
  EXPECT_THAT(get_first_warning(*example.model(), make_fixed_options(20, 40), "gibbs"),
              HasSubstr("separation"));
}

// With a fixed warm-up, no failed test gets a second chance.
TEST(Diagnostics, FalseAlarmsAreRareWithRareIndicatorsOrOneDraw) {
  FactorGraph graph{std::vector<std::uint32_t>(24, 2), {}};
  for (std::uint32_t site = 0; site < 24; ++site) graph.factors.push_back({{site}, {0, -0.5 * site}});
  const ModelPointer rare = make_uai_model(graph, {}, "graph");
  const ModelPointer probit = make_random_regression(Link::probit, 20, 3).model();
  int alarm_count = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SampleOptions options = make_fixed_options(600, 200, seed);
    options.kernel = "gibbs";
    const SampleResult result = sample(*rare, options);
    alarm_count += result.converged ? 0 : 1;
    EXPECT_NEAR(find_quantity(result, "x[8]=1").mean, 1 / (1 + std::exp(4.0)),
                6 * find_quantity(result, "x[8]=1").mcse);
    for (const std::uint32_t steps : {1, 10})
      alarm_count += sample(*probit, make_fixed_options(20, steps, seed)).converged ? 0 : 1;
  }
  EXPECT_LE(alarm_count, 2);
}

}  // namespace
}  // namespace manychain::test
