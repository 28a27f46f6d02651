// Parallel tempering: its ladder, its normalizing constant and its verdict.
#include <cmath>
#include <format>

#include "host/models/uai_model.hpp"
#include "host/runtime/discovery.hpp"
#include "host/samplers/ladder_sampler.hpp"
#include "host/samplers/registry.hpp"
#include "tests/support/discrete_cases.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

SampleResult sample_with_kernel(const Model& model, const std::string& kernel, std::uint64_t seed = 1) {
  SampleOptions options = make_seeded_options(seed);
  options.kernel = kernel;
  return sample(model, options);
}

void expect_log_partition(const SampleResult& result, double expected) {
  ASSERT_TRUE(result.converged) << result.warnings.front();
  const Tempering tempering = result.run.kernels[0].tempering.value();
  EXPECT_NEAR(tempering.log_partition, expected, 4.5 * tempering.log_partition_mcse);
  EXPECT_LT(tempering.log_partition_mcse, 0.05);
}

TEST(Tempering, EqualizesCumulativeRejection) {
  EXPECT_THAT(equalize_rejections({1, 0.25, 0}, {0.8, 0.4}, 4),
              testing::Pointwise(testing::DoubleNear(1e-12), std::vector{1.0, 0.5, 0.25, 0.0}));
}

TEST(Tempering, MatchesJunctionTreeOnRandomGraphsWithZeros) {
  for (std::uint64_t seed = 1; seed <= 9; ++seed) {
    const ModelPointer model = make_uai_model(
        make_random_graph({3, 2, 4, 2, 3, 2, 2, 3}, 14, 0.04 * static_cast<double>(seed % 3), seed), {},
        "graph");
    const ExactResult expected = exact(*model);
    const std::string inner = std::array{"gibbs", "zdnam", "tempered-gibbs"}[(seed - 1) / 3];
    const SampleResult result = sample_with_kernel(*model, "parallel-tempering:inner=" + inner, seed);
    expect_log_partition(result, expected.log_partition);
    for (std::size_t i = 0; i < expected.quantities.size(); ++i)
      EXPECT_NEAR(result.quantities[i].mean, expected.quantities[i].mean,
                  5 * result.quantities[i].mcse + 1e-3);
  }
}

TEST(Tempering, ErrorOfLogPartitionIsCalibrated) {
  const ModelPointer model = make_potts({4, 4, 3, 1.2});
  const double expected = exact(*model).log_partition;
  double squares = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Tempering tempering =
        sample_with_kernel(*model, "parallel-tempering", seed).run.kernels[0].tempering.value();
    squares += std::pow((tempering.log_partition - expected) / tempering.log_partition_mcse, 2);
  }
  // The 0.01% and 99.99% points of chi-square with 40 degrees of freedom.
  EXPECT_GT(squares, 14.8);
  EXPECT_LT(squares, 82.1);
}

TEST(Tempering, NormalDensityHasUnitMassUnderEveryInnerSampler) {
  for (const std::string inner :
       {"hmc", "nuts", "mala", "metropolis", "barker", "randomized-metropolis", "gibbs",
        "gibbs:scan=systematic", "metropolis-within-gibbs", "tempered-gibbs"}) {
    SCOPED_TRACE(inner);
    const SampleResult result =
        sample_with_kernel(*make_gaussian({4, 0.7}), "parallel-tempering:inner=" + inner);
    expect_log_partition(result, 0);
    EXPECT_NEAR(result.quantities[0].sd, 1, 0.07);
  }
}

void expect_marginal_likelihood_by_quadrature(Link link, const std::string& kernel) {
  SCOPED_TRACE(kernel);
  const RegressionExample example = make_random_regression(link, 30, 2);
  const ModelPointer model = example.model();
  const Posterior posterior = compute_by_quadrature(example);
  constexpr double spacing = 0.1;  // in sds
  std::vector<std::vector<double>> grid;
  for (int i = -80; i <= 80; ++i) {
    for (int j = -80; j <= 80; ++j)
      grid.push_back({posterior.mean[0] + i * spacing * posterior.sd[0],
                      posterior.mean[1] + j * spacing * posterior.sd[1]});
  }
  double mass = 0;
  for (const EvaluatedPoint& point : evaluate(*model, grid).points) mass += std::exp(point.log_density);
  const SampleResult result = sample_with_kernel(*model, kernel);
  expect_log_partition(result, std::log(mass * spacing * spacing * posterior.sd.prod()));
  EXPECT_NEAR(result.quantities[1].mean, posterior.mean[1], 4.5 * result.quantities[1].mcse);
}

TEST(Tempering, MarginalLikelihoodMatchesQuadrature) {
  expect_marginal_likelihood_by_quadrature(Link::logit, "parallel-tempering");
  expect_marginal_likelihood_by_quadrature(Link::probit, "parallel-tempering:inner=gibbs");
  expect_marginal_likelihood_by_quadrature(Link::probit, "parallel-tempering:inner=gibbs:expansion=on");
}

// Gibbs alone creeps along the long tail of separated data, so the reference must cover it.
TEST(Tempering, SlowInnerSamplerReachesSkewedTail) {
  std::string table = "x,y\n";
  for (int row = -15; row < 15; ++row) table += std::format("{},{}\n", (row + 0.5) / 10, row < 0 ? 0 : 1);
  const ModelPointer model = read_regression({table, "separated"}, {.prior_sd = 100});
  const QuantitySummary expected = sample_with_kernel(*model, "hmc").quantities[1];
  SampleOptions options = make_seeded_options();
  options.kernel = "parallel-tempering:inner=gibbs";
  options.mcse = 0.03;
  const SampleResult result = sample(*model, options);
  ASSERT_TRUE(result.converged) << result.warnings.front();
  EXPECT_NEAR(result.quantities[1].mean, expected.mean,
              4.5 * std::hypot(result.quantities[1].mcse, expected.mcse));
}

// With pi and the alphas integrated out, one column of the counts 0 and 3 leaves an integral over beta.
TEST(Tempering, MarginalLikelihoodOfCountTableMatchesQuadrature) {
  double mass = 0;
  double beta_moment = 0;
  for (int i = 0; i < 40000; ++i) {
    const double beta = (i + 0.5) / 1000;
    const double term =
        std::exp(-beta) * std::pow(beta, 3) / std::pow(1 + beta, 4) * (1.0 / 6 + 1.0 / 3 / (1 + beta)) / 1000;
    mass += term;
    beta_moment += beta * term;
  }
  const SampleResult result =
      sample_with_kernel(*read_zip({"count\n0\n3\n", "counts"}), "parallel-tempering");
  expect_log_partition(result, std::log(mass));
  EXPECT_NEAR(result.quantities[2].mean, beta_moment / mass, 4.5 * result.quantities[2].mcse);
}

TEST(Tempering, WrapsEverySamplerButTheIndependentOne) {
  for (const ModelPointer& model :
       {make_gaussian({3, 0.5}), make_potts({3, 3, 3, 0.5}), make_random_zip(5, 3, 1).model,
        make_random_regression(Link::probit, 30, 2).model()}) {
    for (const std::string& name : list_samplers(*model, open_cpu({}, 1))) {
      if (name == "exact" || name.starts_with("parallel-tempering")) continue;
      EXPECT_EQ(make_sampler(*model, "parallel-tempering:inner=" + name)->get_entry().name,
                "parallel-tempering:inner=" + name);
    }
  }
}

// With two levels, no uniform draw is ever accepted at the target.
TEST(Tempering, FailsWithoutRoundTrips) {
  SampleOptions options = make_seeded_options();
  options.kernel = "parallel-tempering:levels=2";
  options.warmup = options.steps = 200;
  const SampleResult result = sample(*make_potts({16, 16, 2, 0.5}), options);
  EXPECT_FALSE(result.converged);
  EXPECT_THAT(result.warnings.at(0), HasSubstr("round trips"));
}

TEST(Tempering, EveryReplicaOfAnImmobileInnerSamplerMustMakeRoundTrips) {
  SampleOptions options = make_seeded_options();
  options.kernel = "parallel-tempering:inner=metropolis:step-size=1e-6:levels=5";
  options.warmup = options.steps = 12;
  const SampleResult result = sample(*make_gaussian({1, 0}), options);
  EXPECT_FALSE(result.converged);
  EXPECT_THAT(result.warnings.at(0), HasSubstr("need 100 and 10"));
}

TEST(Tempering, RefusesInnerSamplerAndScanThatTheModelLacks) {
  const ModelPointer model = make_potts({3, 3, 3, -1});
  EXPECT_THAT(get_input_error([&] { sample_with_kernel(*model, "parallel-tempering:inner=hmc"); }),
              HasSubstr("gibbs"));
  EXPECT_THAT(get_input_error([&] { sample_with_kernel(*model, "parallel-tempering:scan=random"); }),
              HasSubstr("systematic"));
  EXPECT_THAT(get_input_error([&] { sample_with_kernel(*model, "parallel-tempering:inner=swendsen-wang"); }),
              HasSubstr("negative"));
}

}  // namespace
}  // namespace manychain::test
