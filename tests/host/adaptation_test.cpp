// The default kernel, with no options, on posteriors that are far from normal.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "host/models/continuous_model.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

using Eigen::MatrixXd;

void expect_posterior(const ModelPointer& model, const Posterior& truth,
                      Precision precision = Precision::mixed) {
  SampleOptions options = make_seeded_options();
  options.mcse = 0.005;
  options.precision = precision;
  const SampleResult result = sample(*model, options);
  EXPECT_TRUE(result.converged);
  for (Eigen::Index j = 0; j < truth.mean.size(); ++j) {
    const QuantitySummary& actual = result.quantities[j];
    EXPECT_NEAR(actual.mean, truth.mean[j], 4 * actual.mcse) << actual.name;
    EXPECT_NEAR(actual.sd, truth.sd[j], 4 * options.mcse * truth.sd[j]) << actual.name;
  }
}

// One row lies far in the probit's lower tail, where the reduced force is 2% off.
TEST(Adaptation, ReducedForceIsUsedUnlessItLowersAcceptance) {
  const auto run = [](const std::string& last_row, const std::string& kernel_options) {
    std::string csv = "y";
    std::string zeros;
    for (int j = 0; j < 16; ++j) csv += fmt::format(",x{}", j);
    for (int j = 1; j < 16; ++j) zeros += ",0";
    for (int row = 0; row < 4000; ++row) csv += "\n1,1" + zeros;
    SampleOptions options = make_seeded_options();
    options.instruction_set = "baseline";  // AVX-512 has the exact link in both forces
    options.kernel = "hmc:step-size=0.2:leapfrog=8" + kernel_options;
    options.chains = 128;
    options.warmup = options.steps = 5;
    return sample(*make_model_from_csv(csv + '\n' + last_row + zeros, {.intercept = false, .prior_sd = 10}),
                  options)
        .run.kernels[0];
  };
  EXPECT_TRUE(run("0,1", "").uses_reduced_force);
  const KernelRun automatic = run("0,37.9473", "");
  EXPECT_FALSE(automatic.uses_reduced_force);
  EXPECT_GT(automatic.move_rate, run("0,37.9473", ":force=reduced").move_rate + 0.05);
}

// Phi(c x) times a normal prior is a skew-normal density, whose cliff is as sharp as one likes.
TEST(Adaptation, CliffsOfAnySharpnessAreRightInBothPrecisions) {
  for (const double steepness : {1.0, 30.0, 1e3, 1e7}) {
    for (const Precision precision : {Precision::mixed, Precision::full_double}) {
      SCOPED_TRACE(steepness);
      const RegressionOptions options{.intercept = false, .prior_sd = 1};
      const double mean = steepness / std::hypot(1, steepness) * std::sqrt(2 / std::numbers::pi);
      const double sd = std::sqrt(1 - mean * mean);
      expect_posterior(make_model_from_csv(fmt::format("y,a,b,c\n1,{0},0,0\n0,0,{0},0", steepness), options),
                       {Eigen::Vector3d(mean, -mean, 0), Eigen::Vector3d(sd, sd, 1)}, precision);
    }
  }
}

TEST(Adaptation, MalaLeavesStartsBeyondCliff) {
  SampleOptions options = make_seeded_options();
  options.kernel = "mala";
  options.warmup = options.steps = 200;
  const SampleResult result = sample(*make_model_from_csv("y,a\n0,-2\n0,-1\n1,.5\n1,1\n1,3", {}), options);
  EXPECT_TRUE(result.converged);
  EXPECT_GT(result.quantities[1].q05, 0);
}

TEST(Adaptation, SeparationAndNoSuccessesAreRight) {
  for (const Link link : {Link::probit, Link::logit}) {
    RegressionExample example = make_random_regression(link, 30, 2);
    example.signs = (example.design.col(1).array() - 2).sign();
    expect_posterior(example.model(), compute_by_quadrature(example));
    example.signs.setConstant(-1);
    expect_posterior(example.model(), compute_by_quadrature(example));
  }
}

TEST(Adaptation, AnOutlierTwentySdsOutKeepsItsFullWeight) {
  RegressionExample example = make_random_regression(Link::probit, 10000, 2);
  example.design(0, 1) = 150;
  example.signs[0] = -1;
  const Posterior truth = compute_by_quadrature(example, 5);
  EXPECT_GT(truth.mean[0] + 150 * truth.mean[1], 20);
  expect_posterior(example.model(), truth);
}

TEST(Adaptation, DuplicateColumnsShareTheirEffect) {
  RegressionExample merged = make_random_regression(Link::probit, 100, 2);
  RegressionExample doubled = merged;
  doubled.design = MatrixXd(100, 3);
  doubled.design << merged.design, merged.design.col(1);
  merged.design.col(1) *= std::numbers::sqrt2;
  const Posterior sum = compute_by_quadrature(merged);
  const double mean = sum.mean[1] / std::numbers::sqrt2;
  const double sd = std::hypot(sum.sd[1], merged.prior_sd) / std::numbers::sqrt2;
  expect_posterior(doubled.model(),
                   {Eigen::Vector3d(sum.mean[0], mean, mean), Eigen::Vector3d(sum.sd[0], sd, sd)});
}

TEST(Adaptation, OnlyAFreeRunOfANearlyNormalRegressionGetsTheSurrogate) {
  const auto get_integrator = [](const ModelPointer& model, const char* kernel,
                                 std::optional<std::uint32_t> warmup = {}) {
    SampleOptions options = make_seeded_options();
    options.kernel = kernel;
    options.warmup = warmup;
    return sample(*model, options).run.kernels[0].integrator;
  };
  for (const Link link : {Link::probit, Link::logit}) {
    RegressionExample example = make_random_regression(link, 400, 2);
    expect_posterior(example.model(), compute_by_quadrature(example));
    EXPECT_EQ(get_integrator(example.model(), "hmc"), "surrogate");
    EXPECT_EQ(get_integrator(example.model(), "hmc:leapfrog=1"), "rotation");
    EXPECT_EQ(get_integrator(example.model(), "hmc", 20), "rotation");
    EXPECT_EQ(get_integrator(example.model(), "metropolis"), "");
    example.signs.setConstant(-1);
    EXPECT_EQ(get_integrator(example.model(), "hmc"), "rotation");
  }
}

// Wraps a model, with a distorted initial metric and any module.
class DistortedModel final : public ContinuousModel {
 public:
  DistortedModel(ModelPointer inner, const std::string& module, const MatrixXd& distortion)
      : owner_(std::move(inner)),
        inner_(dynamic_cast<const ContinuousModel&>(*owner_)),
        approximation_(*inner_.get_approximation()) {
    description_ = inner_.description();
    description_.module = module;
    approximation_.modes[0] = approximation_.modes[0].compose(Metric({Eigen::Vector2d::Zero(), distortion}));
  }

  MetricSupport get_metric_support() const override { return inner_.get_metric_support(); }
  DeviceModel upload(const Coordinates& coordinates, const Device& device, Precision precision,
                     const Monitor& monitor) const override {
    return inner_.upload(coordinates, device, precision, monitor);
  }
  std::vector<Setting> settings() const override { return inner_.settings(); }
  MixingObstacle find_obstacle(const std::vector<std::uint32_t>& tracked) const override {
    return inner_.find_obstacle(tracked);
  }

 private:
  Approximation approximate(const SearchRequest& /*request*/, const Monitor& /*monitor*/) const override {
    return approximation_;
  }

  ModelPointer owner_;
  const ContinuousModel& inner_;
  Approximation approximation_;
};

TEST(Adaptation, RecoversFromMetricThatIsWrongByFactor1000) {
  const RegressionExample example = make_random_regression(Link::logit, 80, 2);
  const auto model =
      std::make_shared<DistortedModel>(example.model(), "logit", Eigen::Matrix2d{{1e-3, 20}, {0, 30}});
  expect_posterior(model, compute_by_quadrature(example));
  EXPECT_LE(sample(*model, make_seeded_options()).run.kernels[0].leapfrog_steps, 3);
}

TEST(Adaptation, RandomizedMetropolisTakesLongStepsOnANormalInManyDimensions) {
  SampleOptions options = make_seeded_options();
  options.kernel = "randomized-metropolis";
  const SampleResult result = sample(*make_gaussian({100, 0.5}), options);
  EXPECT_TRUE(result.converged);
  EXPECT_GT(result.run.kernels[0].step_size, 0.5);
}

TEST(Adaptation, AConstantInTheLogDensityChangesNothing) {
  const ModelPointer model = make_random_regression(Link::logit, 80, 2).model();
  for (const char* kernel : {"hmc", "metropolis"}) {
    SampleOptions options = make_seeded_options();
    options.instruction_set = "baseline";
    options.kernel = kernel;
    const KernelRun plain = sample(*model, options).run.kernels[0];
    const KernelRun raised =
        sample(DistortedModel(model, "raised", Eigen::Matrix2d::Identity()), options).run.kernels[0];
    EXPECT_NEAR(raised.step_size, plain.step_size, 1e-5);
    EXPECT_NEAR(raised.move_rate, plain.move_rate, 1e-3);
  }
}

}  // namespace
}  // namespace manychain::test
