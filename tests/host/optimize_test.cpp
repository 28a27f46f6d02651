// Posterior modes, against direct maximisation.
#include <Eigen/LU>
#include <cmath>
#include <sstream>

#include "host/core/monitor.hpp"
#include "host/em/em_search.hpp"
#include "host/io/incomplete.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

IncompleteRegression parse_problem(const std::string& csv, const MissingCovariatesOptions& options = {}) {
  return encode_incomplete_table(read_table({csv, "data.csv"}), options).problem;
}

// Sums over every row of 0s and 1s that agrees with the data.
double compute_log_posterior(const IncompleteRegression& problem, const VectorXd& parameters) {
  const Index column_count = problem.covariates.cols();
  double total = -0.5 * (parameters.head(column_count) / problem.prior_sd).squaredNorm();
  for (Index row = 0; row < problem.response.size(); ++row) {
    double likelihood = 0;
    for (int bits = 0; bits < 1 << column_count; ++bits) {
      double residual = problem.response[row];
      double probability = 1;
      for (Index j = 0; j < column_count; ++j) {
        const int x = bits >> j & 1;
        residual -= x * parameters[j];
        probability *= problem.covariates(row, j) == 1 - x ? 0
                       : x == 1                            ? parameters[column_count + j]
                                                           : 1 - parameters[column_count + j];
      }
      if (probability > 0)
        likelihood += probability * std::exp(-0.5 * std::pow(residual / problem.noise_sd, 2));
    }
    total += std::log(likelihood);
  }
  return total;
}

// Compass search, which is independent of EM.
VectorXd maximize_directly(const IncompleteRegression& problem, VectorXd point) {
  double best = compute_log_posterior(problem, point);
  for (double step = 0.25; step > 1e-7;) {
    const double before = best;
    for (Index move = 0; move < 2 * point.size(); ++move) {
      VectorXd next = point;
      next[move / 2] += move % 2 == 0 ? step : -step;
      if (next.tail(point.size() / 2).minCoeff() < 0 || next.tail(point.size() / 2).maxCoeff() > 1) continue;
      const double value = compute_log_posterior(problem, next);
      if (value > best) std::tie(best, point) = std::pair(value, next);
    }
    if (best == before) step /= 2;
  }
  return point;
}

TEST(Optimize, EmMatchesDirectMaximization) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const double noise_sd = seed % 2 == 0 ? 1 : 0.3;
    std::ostringstream csv;
    const Truth truth =
        simulate_missing_covariates({.rows = 60, .columns = 4, .seed = seed}, noise_sd, 0.4, csv);
    const IncompleteRegression problem = parse_problem(csv.str(), {.noise_sd = noise_sd, .prior_sd = 3});
    const VectorXd direct =
        maximize_directly(problem, VectorXd::NullaryExpr(8, [&](Index j) { return truth[j].value; }));
    const EmSearch search = search_for_mode(EmSteps(problem), {});
    ASSERT_TRUE(search.best.has_converged);
    EXPECT_LT((search.best.parameters - direct).lpNorm<Eigen::Infinity>(), 1e-5) << seed;
    EXPECT_NEAR(search.best.log_posterior, compute_log_posterior(problem, direct), 1e-9) << seed;
  }
}

TEST(Optimize, EmMatchesRidgeRegressionForCompleteData) {
  const IncompleteRegression problem =
      parse_problem("a,b,c,y\n1,0,no,2\n1,1,no,3.5\n0,1,No,1\n1,1,NO,2", {.noise_sd = 0.5, .prior_sd = 2});
  const Eigen::MatrixXd x = problem.covariates;
  const VectorXd ridge = (4 * x.transpose() * x + Eigen::Matrix3d::Identity() / 4).inverse() *
                         (4 * x.transpose() * problem.response);
  const VectorXd actual = search_for_mode(EmSteps(problem), {}).best.parameters;
  EXPECT_TRUE(actual.head(3).isApprox(ridge, 1e-10));
  EXPECT_LT((actual.tail(3) - Eigen::Vector3d(0.75, 0.75, 0)).norm(), 1e-10);
}

TEST(Optimize, IsBitwiseIndependentOfThreadCount) {
  std::ostringstream csv;
  simulate_missing_covariates({.rows = 80, .columns = 7}, 0.2, 0.5, csv);
  const EmSteps em(parse_problem(csv.str(), {.noise_sd = 0.2}));
  EXPECT_EQ(search_for_mode(em, {.threads = 1}).best.parameters,
            search_for_mode(em, {.threads = 3}).best.parameters);
}

TEST(Optimize, RejectsInvalidCovariatesWithLocation) {
  const auto get_problem_error = [](const std::string& csv) {
    return get_input_error([&] { parse_problem(csv); });
  };
  EXPECT_THAT(get_problem_error("a,y\n1,2\n2,3"),
              HasSubstr("line 3, column 'a': a covariate is 0, 1 or empty"));
  EXPECT_THAT(get_problem_error("a,y\n1,2\n0,"), HasSubstr("column 'y' (line 3)"));
  EXPECT_THAT(get_problem_error("a,b,y\n1,,2\n0,,1"), HasSubstr("'b' is all missing"));
  std::string header;
  std::string full;
  for (std::size_t j = 0; j <= max_missing_per_row; ++j) {
    header += "x" + std::to_string(j) + ',';
    full += "1,";
  }
  EXPECT_THAT(
      get_problem_error(header + "y\n" + full + "1\n" + std::string(max_missing_per_row + 1, ',') + "1"),
      HasSubstr("line 3: 21 entries are missing, and the limit is 20"));
}

TEST(Optimize, RegressionGradientIsZeroAtMode) {
  for (const Link link : {Link::probit, Link::logit}) {
    for (const int row_count : {3, 400}) {
      const RegressionExample example = make_random_regression(link, row_count, 5);
      const OptimizeResult result = optimize(*example.model());
      const VectorXd mode = VectorXd::NullaryExpr(5, [&](Index j) { return result.estimates[j].value; });
      EXPECT_TRUE(result.converged);
      EXPECT_LT(example.gradient(mode).norm(), 1e-7);
    }
  }
}

}  // namespace
}  // namespace manychain::test
