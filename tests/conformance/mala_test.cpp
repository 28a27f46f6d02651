// The Metropolis-adjusted Langevin algorithm.
#include "host/models/continuous_model.hpp"
#include "tests/support/sampler_checks.hpp"

namespace manychain::test {
namespace {

using Eigen::VectorXd;

TEST_P(Conformance, MalaAcceptsWithLangevinHastingsRatio) {
  constexpr double step_size = 0.9;
  const RegressionExample example = make_random_regression(Link::probit, 23, 3);
  const ModelPointer model = example.model();
  const AffineTransform metric =
      dynamic_cast<const ContinuousModel&>(*model).get_approximation()->modes[0].to_dense(3);
  const auto compute_log_flow = [&](const VectorXd& from, const VectorXd& to) {
    const VectorXd coefficients = metric.centre + metric.scale * from;
    const VectorXd mean =
        from + step_size * step_size / 2 * metric.scale.transpose() * example.gradient(coefficients);
    return example.log_density(coefficients) - ((to - mean) / step_size).squaredNorm() / 2;
  };
  const Eigen::Vector3d origin(0.5, -0.25, 1);
  ChainBatch chains = start(*model, {"mala:step-size=0.9", 61, {1}, {{origin.begin(), origin.end()}}});
  chains.launch(1);
  const ChainTable acceptances = chains.read_sums(kernels::SumLayout::acceptance_slot);
  const std::vector<Start> states = get_states(chains, 3);
  int uncertain_move_count = 0;
  for (std::size_t chain = 0; chain < states.size(); ++chain) {
    const VectorXd position = VectorXd::Map(states[chain].data(), 3);
    if (position == origin) continue;
    const double ratio = std::exp(compute_log_flow(position, origin) - compute_log_flow(origin, position));
    EXPECT_NEAR(acceptances(chain, 0), std::min(1.0, ratio), 400 * epsilon());
    uncertain_move_count += ratio < 1 ? 1 : 0;
  }
  EXPECT_GT(uncertain_move_count, 10);
}

TEST_P(Conformance, MalaIsRepeatable) {
  expect_repeatable(*make_random_regression(Link::probit, 19, 6).model(), "mala:step-size=0.7:jitter=0.2",
                    device(), GetParam().precision);
}

TEST_P(Conformance, MalaFindsThePosterior) {
  const RegressionExample example = make_random_regression(Link::probit, 11, 2);
  const ModelPointer model = example.model();
  ChainBatch chains = start(*model, {"mala:step-size=1.2", choose_chain_count(device())});
  expect_quadrature_moments(example, *model, run_window(chains, 40, 20));
}

TEST_P(Conformance, MalaFindsTheNormalMoments) {
  ChainBatch chains = start(*make_gaussian({5, 0.8}), {"mala:step-size=1.2", choose_chain_count(device())});
  expect_normal_moments(chains, run_window(chains, 20, 20), 0.8);
}

}  // namespace
}  // namespace manychain::test
