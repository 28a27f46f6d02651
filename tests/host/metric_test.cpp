// Metrics, their estimates, and the pilot's choice among them.
#include <gtest/gtest.h>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <fstream>

#include "host/compiler/process.hpp"
#include "host/core/random_source.hpp"
#include "host/samplers/metric_estimate.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

class Metrics : public testing::Test {
 protected:
  MatrixXd draw_normals(Eigen::Index row_count, Eigen::Index column_count) {
    return MatrixXd::NullaryExpr(row_count, column_count, [&] { return random_.normal(); });
  }

  Metric draw_metric(Eigen::Index dimension, const std::vector<double>& basis_scales) {
    Metric metric({draw_normals(dimension, 1), draw_normals(dimension, 1).array().exp()});
    const auto rank = std::ssize(basis_scales);
    if (rank == 0) return metric;
    metric.basis =
        draw_normals(dimension, rank).householderQr().householderQ() * MatrixXd::Identity(dimension, rank);
    metric.basis_scales = VectorXd::Map(basis_scales.data(), rank);
    return metric;
  }

  static Metric make_dense(const Metric& metric) {
    return Metric({metric.centre, triangularize(metric.to_dense(metric.centre.size()).scale).value()});
  }

  // The largest ratio of the two metrics' sds in any direction, or of its inverse.
  static double compute_mismatch(const Metric& first, const Metric& second) {
    Metric centred = first;
    centred.centre.setZero();
    const MatrixXd ratio = centred.whiten(second.to_dense(first.centre.size()).scale.transpose());
    const VectorXd variances =
        MatrixXd(ratio * ratio.transpose()).selfadjointView<Eigen::Lower>().eigenvalues();
    return std::sqrt(std::max(variances.maxCoeff(), 1 / variances.minCoeff()));
  }

  RandomSource random_{1, 0};
};

TEST_F(Metrics, EveryKindAgreesWithItsDenseFormAndItsInverse) {
  const MatrixXd points = draw_normals(5, 7);
  const Metric low_rank = draw_metric(7, {9, 0.1});
  for (const Metric& metric : {Metric(), draw_metric(7, {}), low_rank, make_dense(low_rank)}) {
    const AffineTransform dense = metric.to_dense(7);
    const MatrixXd expected = (points * dense.scale.transpose()).rowwise() + dense.centre.transpose();
    EXPECT_TRUE(metric.apply(points).isApprox(expected, 1e-12)) << metric.get_kind();
    EXPECT_TRUE(metric.whiten(expected).isApprox(points, 1e-10)) << metric.get_kind();
  }
}

TEST_F(Metrics, EstimatesAreExactOnNormalTargetFromFewDraws) {
  const MatrixXd mixing = draw_normals(6, 6);
  const MatrixXd covariance = mixing * mixing.transpose();
  const MatrixXd positions = draw_normals(60, 6) * mixing.transpose();
  const MatrixXd gradients = -covariance.llt().solve(positions.transpose()).transpose();
  const MatrixXd scale =
      estimate_dense_scale(positions.transpose() * positions / 60, gradients.transpose() * gradients / 60)
          .value();
  EXPECT_TRUE(scale.isUpperTriangular());
  EXPECT_TRUE((scale * scale.transpose()).isApprox(covariance, 1e-8));

  const Eigen::Array2d sds(1e-3, 40);
  const Eigen::Array2d variances = sds.square() * Eigen::Array2d(0.6, 1.7);
  EXPECT_TRUE(estimate_diagonal_scale(variances, variances / sds.pow(4)).isApprox(sds.matrix(), 1e-12));
}

TEST_F(Metrics, SimplificationChoosesCheapestKindWithinTolerance) {
  const Metric nearly_diagonal = make_dense(draw_metric(80, {1.05, 0.95}));
  const Metric spiked = make_dense(draw_metric(80, {2.5, 0.4}));
  const Metric correlated = make_dense(draw_metric(80, std::vector<double>(30, 3.0)));
  for (const auto& [dense, expected_kind] :
       {std::pair{nearly_diagonal, "diagonal"}, {spiked, "low-rank"}, {correlated, "dense"}}) {
    const Metric simplified = simplify_metric(dense, 0);
    EXPECT_TRUE(simplify_metric(dense, 1e-3).is_dense());
    EXPECT_STREQ(simplified.get_kind(), expected_kind);
    EXPECT_LE(compute_mismatch(simplified, dense), 1.15);
  }
}

// A normal target with one wide and one narrow direction, neither along an axis.
class SpikedNormal : public testing::TestWithParam<int> {};

TEST_P(SpikedNormal, PilotChoosesLowRankMetricAndSamplesCorrectly) {
  static const TemporaryDirectory directory;
  setenv("MANYCHAIN_CACHE", directory.path().c_str(), 1);
  const std::string header = directory.path() / "spiked.hpp";
  std::ofstream(header) << R"(
    #include <manychain/own_model.hpp>
    using namespace manychain::own;
    template <class Model> MANYCHAIN_FUNCTION void log_density(Model& m) {
      const int n = m.integer("n");
      const auto x = m.parameters("x", n);
      typename Model::Real sum = 0, contrast = 0, squares = 0;
      for (int i = 0; i < n; ++i) { sum += x[i]; contrast += i % 2 ? -x[i] : x[i]; squares += square(x[i]); }
      m.add((0.96 * square(sum) / n - 24 * square(contrast) / n - squares) / 2);
      m.report("wide", sum / sqrt(1.0 * n));
      m.report("narrow", contrast / sqrt(1.0 * n));
    }
    template <class Model> MANYCHAIN_FUNCTION void gradient(Model& m) {
      const int n = m.integer("n");
      const auto x = m.parameters("x", n);
      typename Model::Real sum = 0, contrast = 0;
      for (int i = 0; i < n; ++i) { sum += x[i]; contrast += i % 2 ? -x[i] : x[i]; }
      for (int i = 0; i < n; ++i) m.add_slope(x[i], (0.96 * sum - 24 * (i % 2 ? -contrast : contrast)) / n - x[i]);
    })";
  SampleOptions options = make_seeded_options();
  options.quantities = {"wide", "narrow"};
  options.mcse = 0.02;
  options.time_limit = 600;
  const SampleResult result = sample(*make_own_model(header, {{"n", {{}, {1.0 * GetParam()}}}}), options);
  EXPECT_TRUE(result.converged);
  EXPECT_EQ(result.run.kernels[0].metric, "low-rank");
  EXPECT_LE(result.run.kernels[0].leapfrog_steps, 6);  // a diagonal metric needs about 25
  EXPECT_NEAR(result.quantities[0].sd, 5, 5 * 4 * options.mcse);
  EXPECT_NEAR(result.quantities[1].sd, 0.2, 0.2 * 4 * options.mcse);
}

INSTANTIATE_TEST_SUITE_P(BelowAndAboveDenseLimit, SpikedNormal, testing::Values(64, 260));

}  // namespace
}  // namespace manychain::test
