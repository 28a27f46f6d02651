// The regression model and its samplers.
#include <fmt/format.h>

#include <numbers>

#include "host/diagnostics/summary.hpp"
#include "host/models/continuous_model.hpp"
#include "host/models/evaluator.hpp"
#include "host/runtime/discovery.hpp"
#include "kernels/samplers/hmc.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

using Eigen::VectorXd;

const std::string fixed_hmc = "hmc:step-size=0.4:leapfrog=3:force=exact";
const std::string fixed_randomized_metropolis = "randomized-metropolis:step-size=0.4";
const std::string fixed_random_walk = "metropolis:step-size=0.3";

// Both sides of every size class boundary, and row counts that leave a tile or a stripe partly empty.
const std::vector<std::pair<int, int>> shapes{{1, 1},   {3, 5},   {50, 4},   {1101, 8}, {37, 9},  {45, 17},
                                              {90, 32}, {99, 33}, {130, 64}, {141, 67}, {503, 97}};

VectorXd get_segment(const Start& state, int first, int size) {
  return Eigen::Map<const VectorXd>(&state[first], size);
}

TEST_P(Conformance, DensityAndGradientEqualDirectEvaluation) {
  // A CPU folds small chain counts. Many rows are partitioned on a CPU, and split over blocks on a GPU.
  std::vector<std::tuple<int, int, std::uint32_t>> cases{
      {131, 3, 1}, {1101, 8, 2}, {1110, 5, 4}, {1117, 3, 8}, {12299, 3, 2}, {12299, 3, 19}, {4201, 3, 35}};
  for (const auto& [row_count, column_count] : shapes) cases.emplace_back(row_count, column_count, 9);
  for (const Link link : {Link::probit, Link::logit}) {
    for (const auto& [row_count, column_count, chain_count] : cases) {
      SCOPED_TRACE(fmt::format("{} x {}, {} chains", row_count, column_count, chain_count));
      const RegressionExample example = make_random_regression(link, row_count, column_count);
      const ModelPointer model = example.model();
      const AffineTransform transform =
          dynamic_cast<const ContinuousModel&>(*model).get_approximation()->modes[0].to_dense(column_count);
      ChainBatch chains = start(*model, {fixed_hmc, chain_count});
      chains.launch(0);

      const double constant =
          -std::numbers::ln2 * (3 - (row_count + 3) % 4);  // from the padding rows of the last tile
      for (const Start& state : get_states(chains, 2 * column_count + 1)) {
        const VectorXd coefficients =
            transform.centre + transform.scale * get_segment(state, 0, column_count);
        const VectorXd gradient = transform.scale.transpose() * example.gradient(coefficients);
        const double log_density = example.log_density(coefficients);
        const double tolerance =
            (is_double_precision() ? 400 : 10) * epsilon();  // in double, whitening adds as much error
        EXPECT_LT((get_segment(state, column_count, column_count) - gradient).norm(),
                  tolerance * (row_count + gradient.norm()));
        EXPECT_NEAR(state.back(), log_density + constant, tolerance * (10 + std::abs(log_density)));
      }
    }
  }
}

// The same random words must give the same trajectory on every backend, up to rounding.
TEST_P(Conformance, RegressionChainsMatchBaseline) {
  for (const auto& [row_count, column_count] : shapes) {
    const ModelPointer model = make_random_regression(Link::probit, row_count, column_count).model();
    for (const std::string& sampler :
         {std::string("gibbs"), fixed_random_walk, fixed_hmc, fixed_randomized_metropolis}) {
      const ChainRequest request{sampler, 19};
      ChainBatch expected = start_chains(*model, request, open_cpu("baseline", 1), GetParam().precision);
      ChainBatch actual = start(*model, request);
      expected.launch(2);
      actual.launch(2);
      const std::vector<Start> expected_states = get_states(expected, column_count);
      const std::vector<Start> actual_states = get_states(actual, column_count);
      for (std::size_t chain = 0; chain < expected_states.size(); ++chain) {
        const VectorXd position = get_segment(expected_states[chain], 0, column_count);
        ASSERT_LT((get_segment(actual_states[chain], 0, column_count) - position).norm(),
                  1e3 * epsilon() * (1 + position.norm()))
            << sampler << " on " << row_count << " x " << column_count << ", chain " << chain;
      }
    }
  }
}

// The end of a short trajectory is within rounding error of the exact one, but not equal to it.
TEST_P(Conformance, ReducedForceApproximatesExactTrajectory) {
  // No data set is separable. The last case is partitioned on a CPU, and split over blocks on a GPU.
  const std::vector<std::pair<int, int>> cases{{51, 1},   {151, 8},  {403, 16},  {501, 32}, {599, 33},
                                               {901, 64}, {903, 67}, {1301, 97}, {8301, 17}};
  for (const Link link : {Link::probit, Link::logit}) {
    for (const auto& [row_count, column_count] : cases) {
      SCOPED_TRACE(fmt::format("{} x {}", row_count, column_count));
      const ModelPointer model = make_random_regression(link, row_count, column_count).model();
      bool is_reduced = false;
      const auto run_step = [&](const std::string& force) {
        ChainBatch chains = start(*model, {"hmc:step-size=0.1:leapfrog=4:force=" + force, 19});
        chains.launch(1);
        is_reduced = chains.get_parameters().at("uses_reduced_force") != 0;
        return get_states(chains, column_count);
      };
      const std::vector<Start> expected = run_step("exact");
      const std::vector<Start> actual = run_step("reduced");
      int close_count = 0;
      for (std::size_t chain = 0; chain < expected.size(); ++chain) {
        const VectorXd position = get_segment(expected[chain], 0, column_count);
        close_count +=
            (get_segment(actual[chain], 0, column_count) - position).norm() < 5e-4 * (1 + position.norm());
      }
      EXPECT_GE(close_count, 18);  // one accept step may differ
      EXPECT_EQ(actual != expected, is_reduced);
      if (device().has_size_classes || column_count >= 16) {
        EXPECT_NE(is_reduced, is_double_precision());
      }
    }
  }
}

// Over all chains and coordinates, since one gradient's terms may cancel.
TEST_P(Conformance, GradientHasFloatPrecision) {
  for (const auto& [row_count, column_count] : {std::pair{532, 8}, {300, 27}, {400, 57}, {400, 83}}) {
    const ModelPointer model = make_random_regression(Link::logit, row_count, column_count).model();
    ChainBatch actual = start(*model, {fixed_hmc, 8});
    actual.launch(0);
    ChainBatch expected = start_chains(*model, {fixed_hmc, 8, {1}, get_states(actual, column_count)},
                                       open_cpu("baseline", 1), Precision::full_double);
    expected.launch(0);
    const Eigen::MatrixXd gradients = read_evaluations(expected).gradients;
    EXPECT_LT((read_evaluations(actual).gradients - gradients).norm(),
              4 * std::numeric_limits<float>::epsilon() * gradients.norm())
        << column_count;
  }
}

// The first position is beyond the range of FP16, and the second design has a range that it cannot hold.
TEST_P(Conformance, GradientIsAccurateAtExtremeScales) {
  const std::string csv = "y,a,b\n1,1,0.5\n1,2,-1\n0,-1,0.25\n0,-3,1\n1,0,1\n0,0,1\n";
  for (const auto& [prior_sd, coordinate] : {std::pair{1.0, 3e6}, {1e6, 1e-3}}) {
    const ModelPointer model = make_model_from_csv(csv, {.intercept = false, .prior_sd = prior_sd});
    const ChainRequest request{fixed_hmc, 3, {1}, {{coordinate, -coordinate}}};
    ChainBatch expected = start_chains(*model, request, open_cpu("baseline", 1), Precision::full_double);
    ChainBatch actual = start(*model, request);
    expected.launch(0);
    actual.launch(0);
    const VectorXd gradient = get_segment(get_states(expected, 4)[0], 2, 2);
    EXPECT_LT((get_segment(get_states(actual, 4)[2], 2, 2) - gradient).norm(),
              400 * epsilon() * (1 + gradient.norm()))
        << prior_sd;
  }
}

// On a standard normal, the leapfrog's energy error is exactly size^2 (|end|^2 - |start|^2) / 8.
TEST_P(Conformance, HmcAcceptanceMatchesExactEnergyError) {
  const ModelPointer prior_only =
      make_model_from_csv("y,a,b,c\n1,0,0,0", {.intercept = false, .prior_sd = 1});
  ChainBatch chains =
      start(*prior_only, {"hmc:step-size=1.1:leapfrog=4:jitter=0:force=exact", 61, {1}, {{0.5, -0.25, 1}}});
  chains.launch(1);
  const ChainStatistics statistics = chains.reduce();
  const std::vector<Start> ends = get_states(chains, 3);
  int positive_error_count = 0;
  for (std::size_t chain = 0; chain < ends.size(); ++chain) {
    if (statistics.get_moments(kernels::SumLayout::moves_slot)[chain].mean == 0) continue;
    const double error = 1.1 * 1.1 / 8 * (get_segment(ends[chain], 0, 3).squaredNorm() - 1.3125);
    EXPECT_NEAR(statistics.get_moments(kernels::SumLayout::acceptance_slot)[chain].mean,
                std::min(1.0, std::exp(-error)), 50 * epsilon());
    positive_error_count += error > 0 ? 1 : 0;
  }
  EXPECT_GT(positive_error_count, 10);
}

TEST_P(Conformance, DivergentTrajectoryIsRejectedAndCounted) {
  const ModelPointer model = make_random_regression(Link::logit, 20, 3).model();
  ChainBatch chains = start(*model, {"hmc:step-size=1000:leapfrog=70", 5, {1}, {{0.5, 0.25, 1}}});
  chains.launch(1);
  EXPECT_EQ(chains.reduce().compute_mean_per_step(kernels::SumLayout::divergences_slot), 1);
  EXPECT_EQ(get_states(chains, 3), std::vector<Start>(5, {0.5, 0.25, 1}));
}

TEST_P(Conformance, HmcMatchesPosteriorWithClippedGradients) {
  const ModelPointer prior_only =
      make_model_from_csv("y,a,b,c\n1,0,0,0", {.intercept = false, .prior_sd = 1});
  ChainBatch chains = start(*prior_only, {"hmc:step-size=0.6:leapfrog=3", scale_chain_count(2050)});
  chains.set_parameters(
      to_keyed(kernels::HmcParameters{{.step_size = 0.6, .jitter = 0.3, .max_gradient_norm = 1}, 3}));
  const Window window = run_window(chains, 30, 20);
  EXPECT_LT(window.statistics().compute_mean_per_step(kernels::SumLayout::moves_slot),
            0.8);  // 0.94 without clipping
  for (std::uint32_t j = 0; j < 3; ++j)
    EXPECT_NEAR(summarise(window, j).sd, 1, 4.5 * summarise(window, j).sd_error);
}

TEST_P(Conformance, RotationIntegratorIsExactOnStandardNormal) {
  const ModelPointer prior_only =
      make_model_from_csv("y,a,b,c\n1,0,0,0", {.intercept = false, .prior_sd = 1});
  for (const char* size : {"0.3", "2", "5"}) {
    ChainBatch chains = start(
        *prior_only, {std::string("hmc:integrator=rotation:force=exact:leapfrog=3:step-size=") + size, 35});
    EXPECT_NEAR(
        run_window(chains, 0, 5).statistics().compute_mean_per_step(kernels::SumLayout::acceptance_slot), 1,
        1000 * epsilon());
  }
}

void expect_posterior(const RegressionExample& example, const Model& model, ChainBatch& chains) {
  const Posterior expected = compute_by_quadrature(example);
  const Window window = run_window(chains, 60, 40);
  for (std::uint32_t j = 0; j < 2; ++j) {
    const Quantity quantity = get_tracked_quantities(model)[j];
    const TrackedSummary actual = summarise(window, j);
    EXPECT_NEAR(actual.mean, (expected.mean[j] - quantity.offset) / quantity.unit, 4.5 * actual.mcse);
    EXPECT_NEAR(actual.sd, expected.sd[j] / quantity.unit, 4.5 * actual.sd_error);
  }
}

// The whitening transform is centred on the mode and not the mean, which only the accept step can correct.
TEST_P(Conformance, SurrogateIntegratorMatchesPosterior) {
  const RegressionExample example = make_random_regression(Link::probit, 40, 2);
  const ModelPointer model = example.model();
  ChainBatch chains = start(*model, {fixed_hmc, scale_chain_count(2050)});
  chains.launch(10);
  chains.set_parameters(
      to_keyed(kernels::HmcParameters{{.step_size = 3.4, .jitter = 0.3}, 1, kernels::Integrator::surrogate}));
  expect_posterior(example, *model, chains);
}

TEST_P(Conformance, RegressionSamplersMatchPosterior) {
  const std::vector<std::pair<Link, std::string>> cases{
      {Link::probit, "gibbs"},
      {Link::probit, "hmc:step-size=0.7:leapfrog=2:force=exact"},
      {Link::probit, "hmc:step-size=0.5:leapfrog=3:force=reduced"},
      {Link::logit, "hmc:step-size=0.5:leapfrog=3:force=reduced"},
      {Link::logit, "hmc:step-size=1.5:leapfrog=1:integrator=rotation"},
      {Link::logit, "metropolis:step-size=1.7"},
      {Link::logit, "barker:step-size=1.7"},
      {Link::probit, "randomized-metropolis:step-size=0.8:noise=0.3"}};
  for (const auto& [link, sampler] : cases) {
    SCOPED_TRACE(sampler);
    const RegressionExample example = make_random_regression(link, 23, 2);
    const ModelPointer model = example.model();
    ChainBatch chains = start(*model, {sampler, scale_chain_count(2050)});
    expect_posterior(example, *model, chains);
  }
}

// If the folded lanes of one chain shared their latents' random words, the posterior would be 10% wider.
TEST_P(Conformance, FoldedGibbsChainsMatchPosteriorSd) {
  const RegressionExample example = make_random_regression(Link::probit, 150, 2);
  const ModelPointer model = example.model();
  const Posterior expected = compute_by_quadrature(example);
  ChainBatch chains = start(*model, {"gibbs", 2});
  const std::uint32_t step_count = scale_chain_count(8000);
  const Window window = run_window(chains, 60, step_count);
  for (std::uint32_t j = 0; j < 2; ++j) {
    const double sd = summarise(window, j).sd * get_tracked_quantities(*model)[j].unit;
    EXPECT_NEAR(sd / expected.sd[j], 1, 4.5 / std::sqrt(step_count));
  }
}

}  // namespace
}  // namespace manychain::test
