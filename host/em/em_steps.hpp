// EM steps for the mode of a linear regression on binary covariates with missing entries.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "host/io/incomplete.hpp"

namespace manychain {

// The parameter vector holds each column's coefficient, then each column's probability of a 1.
class EmSteps {
 public:
  // Expectations over the missing entries, given the parameters.
  struct Expectations {
    double log_posterior;   // of the parameters, up to a constant
    Eigen::MatrixXd gram;   // E[X'X], whose diagonal counts the 1s
    Eigen::VectorXd cross;  // E[X'y]
  };

  explicit EmSteps(IncompleteRegression problem);

  Eigen::Index get_column_count() const { return observed_.cols(); }
  double noise_sd() const { return noise_sd_; }
  double compute_response_scale() const;
  double compute_residual_scale(
      const Eigen::VectorXd& parameters) const;  // averaged over the missing entries too

  // The approximate number of multiplications and exponentials in one E-step.
  double get_cost() const { return cost_; }

  // Zero coefficients, and each column's smoothed fraction of 1s.
  Eigen::VectorXd make_neutral_start() const;

  // `noise_sd` may exceed the model's, which flattens the posterior.
  Expectations compute_expectations(const Eigen::VectorXd& parameters, double noise_sd) const;

  // The matrix of the M-step's linear system.
  Eigen::MatrixXd compute_precision(const Expectations& expected, double noise_sd) const;
  Eigen::VectorXd maximize(const Expectations& expected, double noise_sd) const;

 private:
  IncompleteRegression::Rows observed_;  // 0 where missing
  Eigen::VectorXd response_;
  double noise_sd_;
  double prior_sd_;
  std::vector<std::size_t> first_missing_;  // offsets into `missing_` by row, with a final sentinel
  std::vector<int> missing_;                // column indices
  Eigen::MatrixXd observed_gram_;
  Eigen::VectorXd observed_cross_;
  Eigen::ArrayXd observed_zeros_;
  double cost_ = 0;
};

}  // namespace manychain
