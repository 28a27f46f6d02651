// The tasks that a pilot runs on its device, against Eigen and the standard library.
#include <algorithm>

#include "host/core/random_source.hpp"
#include "host/runtime/device_matrix.hpp"
#include "tests/support/backends.hpp"

namespace manychain::test {
namespace {

Eigen::MatrixXd draw_matrix(Eigen::Index row_count, Eigen::Index column_count, RandomSource& random) {
  return Eigen::MatrixXd::NullaryExpr(row_count, column_count, [&] { return random.normal(); });
}

TEST_P(Conformance, MatrixProductMatchesEigenOnUnevenShapes) {
  const Device where = device();
  RandomSource random(1, 0);
  for (int trial = 0; trial < 20; ++trial) {
    const Eigen::MatrixXd left = draw_matrix(1 + random.below(11), 1 + random.below(11), random);
    const Eigen::MatrixXd right = draw_matrix(left.rows(), 1 + random.below(6), random);
    const DeviceMatrix device_left(where, left);
    const DeviceMatrix device_right(where, right);
    const DeviceMatrix product = enqueue_product(where, device_left.transpose(), device_right);
    enqueue_task(where, kernels::MatrixProduct{product, device_left.transpose(), device_right, true});
    EXPECT_LT((product.download() - 2 * left.transpose().lazyProduct(right)).norm(), 1e-13);
  }
}

TEST_P(Conformance, ColumnCorrelationsMatchDefinition) {
  const Device where = device();
  RandomSource random(2, 0);
  const Eigen::MatrixXd first = draw_matrix(37, 1, random).array() + 5;
  const Eigen::MatrixXd second = draw_matrix(37, 1, random) - 2 * first;
  const std::array matrices{DeviceMatrix(where, first), DeviceMatrix(where, second)};
  const DeviceMatrix results(where, 1, 2);
  for (const DeviceMatrix& matrix : matrices)
    enqueue_task(where, kernels::CentreColumns{matrix, matrix, results});
  EXPECT_NEAR(results.download()(0, 0), second.mean(), 1e-13);
  enqueue_task(where, kernels::ColumnCorrelations{results, matrices[0], matrices[1]});

  const auto centre = [](const Eigen::VectorXd& values) -> Eigen::VectorXd {
    return values.array() - values.mean();
  };
  const auto correlate = [&](const Eigen::VectorXd& a, const Eigen::VectorXd& b) {
    return centre(a).normalized().dot(centre(b).normalized());
  };
  EXPECT_NEAR(results.download()(0, 0), correlate(first, second), 1e-13);
  EXPECT_NEAR(results.download()(0, 1), correlate(centre(first).cwiseAbs(), centre(second).cwiseAbs()),
              1e-13);
}

// The acceptance rates are 0.3 and then 0.8, which is the goal.
TEST_P(Conformance, StepSizeUpdateUsesMedianNormAndSkipsOnceSettled) {
  const Device where = device();
  RandomSource random(3, 0);
  constexpr std::uint32_t chain_count = 64;
  Eigen::MatrixXd norms = (8 * draw_matrix(chain_count, 1, random)).cwiseAbs().array().round();
  const DeviceMatrix device_norms(where, norms);
  const DeviceBuffer step(where, std::vector<kernels::AdaptedStep>{{.step_size = 1}});
  const auto update = [&](double acceptance) {
    const DeviceMatrix acceptances(where, Eigen::MatrixXd::Constant(chain_count, 1, acceptance));
    const kernels::StepSizeRule rule{.gain = 1, .settled_correction = 1.2, .adapts_gradient_clip = true};
    auto* const address = step.data<kernels::AdaptedStep>();
    enqueue_task(
        where,
        kernels::UpdateStepSize{address, rule, chain_count, device_norms.data, {acceptances.data, 1, 32}},
        &address->is_settled);
    return step.download<kernels::AdaptedStep>().front();
  };
  const kernels::AdaptedStep first = update(0.3);
  EXPECT_NEAR(first.step_size, std::sqrt(0.2533471031 / 1.0364333895), 1e-8);  // of normal quantiles
  std::sort(norms.data(), norms.data() + chain_count);
  EXPECT_DOUBLE_EQ(first.max_gradient_norm, 1.5 * norms(chain_count / 2) + 2 + 2.5 / first.step_size);
  EXPECT_FALSE(first.is_settled);
  EXPECT_TRUE(update(0.8).is_settled);
  const kernels::AdaptedStep skipped = update(0.1);
  EXPECT_EQ(skipped.step_count, 2);
  EXPECT_NEAR(skipped.step_size, first.step_size, 1e-12);
}

}  // namespace
}  // namespace manychain::test
