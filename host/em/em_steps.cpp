#include "host/em/em_steps.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <cmath>
#include <span>

#include "host/core/spelling.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// A probability may be 0 at the mode, and its log is then multiplied by 0.
constexpr double min_probability = 1e-300;

// Enumerates the completions of one row. Bit j of a completion's index is the value of missing entry j.
class Completions {
 public:
  Completions(const VectorXd& coefficients, const ArrayXd& log_odds, double noise_sd)
      : effects_(coefficients / noise_sd), log_odds_(log_odds), noise_sd_(noise_sd) {}

  // Computes the weight of each completion, and returns the log of their sum.
  double compute_weights(std::span<const int> missing, double residual) {
    const std::size_t count = std::size_t{1} << missing.size();
    residuals_.resize(std::max(count, residuals_.size()));
    weights_.resize(residuals_.size());
    residuals_[0] = residual / noise_sd_;
    weights_[0] = 0;
    for (std::size_t half = 1; const int column : missing) {
      for (std::size_t i = 0; i < half; ++i) {
        residuals_[half + i] = residuals_[i] - effects_[column];
        weights_[half + i] = weights_[i] + log_odds_[column];
      }
      half *= 2;
    }
    Eigen::Map<ArrayXd> weights(weights_.data(), static_cast<Index>(count));
    weights -= 0.5 * Eigen::Map<ArrayXd>(residuals_.data(), weights.size()).square();
    const double largest = weights.maxCoeff();
    weights = (weights - largest).max(-700).exp();
    total_ = weights.sum();
    return largest + std::log(total_);
  }

  // Calls add(j, k, E[x_j x_k]) for each pair with k <= j, ending each j with (j, j). Marginalizing the
  // highest entry first makes the cost linear in the number of completions. Overwrites the weights.
  template <class Add>
  void for_each_moment(std::span<const int> missing, Add add) {
    for (std::size_t j = missing.size(); j-- > 0;) {
      double* const with_j = weights_.data() + (std::size_t{1} << j);
      marginalize(weights_.data(), j);
      for (std::size_t k = j; k-- > 0;) add(missing[j], missing[k], marginalize(with_j, k) / total_);
      add(missing[j], missing[j], with_j[0] / total_);
    }
  }

 private:
  // Adds the weights of the completions with bit `highest` set to those with it clear, and returns the sum of
  // the former.
  static double marginalize(double* weights, std::size_t highest) {
    const std::size_t half = std::size_t{1} << highest;
    double upper = 0;
    for (std::size_t i = 0; i < half; ++i) {
      upper += weights[half + i];
      weights[i] += weights[half + i];
    }
    return upper;
  }

  VectorXd effects_;
  const ArrayXd& log_odds_;
  double noise_sd_;
  std::vector<double> residuals_;
  std::vector<double> weights_;
  double total_ = 0;
};

}  // namespace

EmSteps::EmSteps(IncompleteRegression problem)
    : observed_(std::move(problem.covariates)),
      response_(std::move(problem.response)),
      noise_sd_(problem.noise_sd),
      prior_sd_(problem.prior_sd),
      first_missing_{0},
      observed_zeros_((observed_.array() == 0).colwise().count().cast<double>()) {
  for (Index row = 0; row < observed_.rows(); ++row) {
    for (int column = 0; column < get_column_count(); ++column) {
      if (!std::isnan(observed_(row, column))) continue;
      observed_(row, column) = 0;
      missing_.push_back(column);
    }
    const auto count = static_cast<double>(missing_.size() - first_missing_.back());
    cost_ +=
        (count + 1) * static_cast<double>(get_column_count()) + (count > 0 ? 50 + 10 * std::exp2(count) : 0);
    first_missing_.push_back(missing_.size());
  }
  cost_ += std::pow(get_column_count(), 3) / 3;
  observed_gram_ = observed_.transpose() * observed_;
  observed_cross_ = observed_.transpose() * response_;
}

double EmSteps::compute_response_scale() const { return response_.norm() / std::sqrt(response_.size()); }

double EmSteps::compute_residual_scale(const VectorXd& parameters) const {
  const Expectations expected = compute_expectations(parameters, noise_sd_);
  const VectorXd coefficients = parameters.head(get_column_count());
  const double squares =
      response_.squaredNorm() + coefficients.dot(expected.gram * coefficients - 2 * expected.cross);
  return std::sqrt(std::max(0.0, squares) / static_cast<double>(response_.size()));
}

VectorXd EmSteps::make_neutral_start() const {
  const ArrayXd ones = observed_gram_.diagonal();
  VectorXd start = VectorXd::Zero(2 * get_column_count());
  start.tail(get_column_count()) = (ones + 1) / (ones + observed_zeros_ + 2);
  return start;
}

EmSteps::Expectations EmSteps::compute_expectations(const VectorXd& parameters, double noise_sd) const {
  const VectorXd coefficients = parameters.head(get_column_count());
  const ArrayXd log_one = parameters.tail(get_column_count()).array().max(min_probability).log();
  const ArrayXd log_zero = (1 - parameters.tail(get_column_count()).array()).max(min_probability).log();
  const ArrayXd log_odds = log_one - log_zero;
  const ArrayXd ones = observed_gram_.diagonal();
  const VectorXd residuals = response_ - observed_ * coefficients;

  long double log_posterior =
      (ones * log_one + (static_cast<double>(response_.size()) - ones) * log_zero).sum() -
      0.5 * (coefficients / prior_sd_).squaredNorm();
  MatrixXd half = MatrixXd::Zero(
      get_column_count(), get_column_count());  // half + half' is the contribution of missing entries to X'X
  VectorXd cross = observed_cross_;
  Completions completions(coefficients, log_odds, noise_sd);
  for (Index row = 0; row < residuals.size(); ++row) {
    const std::span<const int> missing(missing_.data() + first_missing_[row],
                                       missing_.data() + first_missing_[row + 1]);
    if (missing.empty()) {
      log_posterior -= 0.5 * std::pow(residuals[row] / noise_sd, 2);
      continue;
    }
    log_posterior += completions.compute_weights(missing, residuals[row]);
    completions.for_each_moment(missing, [&](int j, int k, double mean) {
      half(k, j) += j == k ? mean / 2 : mean;
      if (j != k) return;
      half.col(j) += mean * observed_.row(row).transpose();
      cross[j] += mean * response_[row];
    });
  }
  return {static_cast<double>(log_posterior), observed_gram_ + half + half.transpose(), cross};
}

MatrixXd EmSteps::compute_precision(const Expectations& expected, double noise_sd) const {
  return expected.gram / (noise_sd * noise_sd) +
         MatrixXd::Identity(get_column_count(), get_column_count()) / (prior_sd_ * prior_sd_);
}

VectorXd EmSteps::maximize(const Expectations& expected, double noise_sd) const {
  const Eigen::LLT<MatrixXd> factors(compute_precision(expected, noise_sd));
  VectorXd parameters(2 * get_column_count());
  parameters.head(get_column_count()) = factors.solve(expected.cross / (noise_sd * noise_sd));
  parameters.tail(get_column_count()) =
      (expected.gram.diagonal() / static_cast<double>(response_.size())).cwiseMin(1);
  if (factors.info() != Eigen::Success || !parameters.allFinite() || factors.rcond() < 1e-14) {
    throw InputError(
        fmt::format("some columns repeat others, and the prior is too wide to settle their coefficients; "
                    "lower {}, or choose columns with {}",
                    format_option("prior_sd"), format_option("predictors")));
  }
  return parameters;
}

}  // namespace manychain
