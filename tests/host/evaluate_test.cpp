// evaluate against closed forms, in the library and in the program.
#include <Eigen/LU>
#include <nlohmann/json.hpp>
#include <numbers>

#include "manychain/report.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/own_example.hpp"
#include "tests/support/program.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

double compute_normal_log_density(const Eigen::VectorXd& point, const Eigen::MatrixXd& covariance) {
  return -0.5 * (point.dot(covariance.inverse() * point) +
                 std::log((2 * std::numbers::pi * covariance).determinant()));
}

std::vector<std::vector<double>> draw_points(std::size_t count, std::size_t dimension) {
  RandomSource random(1, 0);
  std::vector points(count, std::vector<double>(dimension));
  for (std::vector<double>& point : points)
    std::ranges::generate(point, [&] { return random.uniform() - 0.5; });
  return points;
}

TEST(Evaluate, RegressionMatchesLikelihoodPlusNormalisedPrior) {
  for (const Link link : {Link::probit, Link::logit}) {
    const RegressionExample example = make_random_regression(link, 21, 3);
    const Eigen::MatrixXd spherical = std::pow(example.prior_sd, 2) * Eigen::Matrix3d::Identity();
    // The default prior is independent in the slopes and in the predictor at the column means.
    const Eigen::RowVector3d means = example.design.colwise().mean();
    Eigen::Matrix3d root =
        ((example.design.rowwise() - means).colwise().norm() / std::sqrt(21) / 2.5).asDiagonal();
    root.row(0) = means / 10;
    const std::vector<std::pair<RegressionOptions, Eigen::MatrixXd>> priors{
        {{.link = link, .prior_sd = example.prior_sd}, spherical},
        {{.link = link}, (root.transpose() * root).inverse()},
        {{.link = link, .prior_covariance = Source("4,1,0\n1,2,-1\n0,-1,3\n", "prior")},
         Eigen::Matrix3d{{4, 1, 0}, {1, 2, -1}, {0, -1, 3}}}};
    for (const auto& [options, covariance] : priors) {
      const EvaluateResult result =
          evaluate(*make_model_from_csv(example.csv(), options), draw_points(70, 3));
      ASSERT_EQ(result.points.size(), 70);
      for (const EvaluatedPoint& point : result.points) {
        const Eigen::Vector3d position(point.position.data());
        const double log_likelihood =
            example.log_density(position) + 0.5 * position.dot(spherical.inverse() * position);
        const double expected = log_likelihood + compute_normal_log_density(position, covariance);
        EXPECT_NEAR(point.log_density, expected, 1e-10 * std::abs(expected));
        EXPECT_TRUE(Eigen::Vector3d(point.gradient.data())
                        .isApprox(example.gradient(position) +
                                      (spherical.inverse() - covariance.inverse()) * position,
                                  1e-10));
      }
    }
  }
}

TEST(Evaluate, GaussianIsNormalised) {
  for (const std::uint32_t dimension : {1, 4}) {
    const Eigen::MatrixXd covariance = 0.4 * Eigen::MatrixXd::Identity(dimension, dimension).array() + 0.6;
    for (const EvaluatedPoint& point :
         evaluate(*make_gaussian({dimension, 0.6}), draw_points(3, dimension)).points) {
      const Eigen::VectorXd position = Eigen::VectorXd::Map(point.position.data(), dimension);
      EXPECT_NEAR(point.log_density, compute_normal_log_density(position, covariance), 1e-12);
      EXPECT_TRUE(
          Eigen::VectorXd::Map(point.gradient.data(), dimension).isApprox(-covariance.inverse() * position));
    }
  }
}

// `above` is 2 + exp(u) and has the log density -above, so u has -exp(u) + u.
TEST(Evaluate, UserModelIncludesJacobian) {
  std::vector points(2, std::vector<double>(10));
  points[1][1] = 0.7;
  const EvaluateResult result = evaluate(*make_every_constraint_model(), points);
  EXPECT_EQ(result.parameters[1], "above");
  EXPECT_NEAR(result.points[1].log_density - result.points[0].log_density, 1.7 - std::exp(0.7), 1e-8);
  EXPECT_NEAR(result.points[1].gradient[1], 1 - std::exp(0.7), 1e-12);
}

TEST_F(Program, EvaluateWritesNonFiniteValuesAsMissingInEveryFormat) {
  const std::string command = "manychain evaluate gaussian --at points.json --format ";
  const Outcome outcome =
      shell(R"(echo '{"params_r": [[1e200, 0], [1, -2], [NaN, 0]]}' >points.json; )" + command + "json");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const nlohmann::json points = nlohmann::json::parse(outcome.out)["points"];
  EXPECT_EQ(points[0].dump(), R"({"gradient":[null,null],"log_density":null})");
  EXPECT_EQ(points[1]["gradient"].dump(), "[-1.0,2.0]");
  EXPECT_EQ(points[2], points[0]);
  EXPECT_THAT(shell(command + "csv").out,
              testing::StartsWith("log_density,\"gradient[x[1]]\",\"gradient[x[2]]\"\n,,\n-4.3378770664"));
  for (const char* format : {"table", "markdown", "latex"})
    EXPECT_THAT(shell(command + format).out, HasSubstr("-4.337877066"));
  EXPECT_THAT(shell("manychain evaluate gaussian --at '-1, 2'").out, HasSubstr("-4.337877066"));
}

TEST_F(Program, EvaluateRejectsBadPointsAndDiscreteModels) {
  for (const auto& [arguments, message] :
       {std::pair{"gaussian", "needs --at"},
        {"gaussian --at 1,2,3", "point 1 has size 3, but the model's dimension is 2: x[1], x[2]"},
        {"gaussian --at absent.json", "cannot open absent.json"},
        {"potts 2x2 --values 2 --coupling 1 --at 0",
         "serves probit, logit, gaussian and .hpp models, not potts"}}) {
    const Outcome outcome = shell(std::string("manychain evaluate ") + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.errors, HasSubstr(message));
  }
  for (const auto& [text, message] : {std::pair{"[[1, 2]]", "must hold one point or more"},
                                      {R"({"params_r": []})", "must hold one point or more"},
                                      {R"({"params_r": [[1, 2], [3]]})", "rows of different lengths"},
                                      {R"({"params_r": [1, null]})", "entry 2"}})
    EXPECT_THAT(get_input_error([&] { read_points({text, "points"}); }), HasSubstr(message));
}

}  // namespace
}  // namespace manychain::test
