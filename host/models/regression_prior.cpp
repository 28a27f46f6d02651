#include "host/models/regression_prior.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/io/matrix.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double coefficient_sd = 2.5;
constexpr double intercept_sd = 10;
constexpr double max_asymmetry = 1e-5;  // the error of printing six digits
constexpr double min_pivot = 1e-7;      // below it, rounding decides whether the matrix is singular

// The prior is independent on the standardised columns, so it is invariant to a column's unit and origin.
RegressionPrior make_adaptive_prior(const Design& design) {
  const auto row_count = static_cast<Eigen::Index>(design.successes.size());
  const auto column_count = static_cast<Eigen::Index>(design.names.size());
  const Eigen::Map<const Eigen::MatrixXd> values(design.values.data(), row_count, column_count);
  Eigen::MatrixXd root = Eigen::MatrixXd::Zero(column_count, column_count);
  for (Eigen::Index j = 0; j < column_count; ++j) {
    const auto column = values.col(j).array();
    const double centre = design.has_intercept ? column.mean() : 0;
    root(0, j) = centre / intercept_sd;
    if (design.has_intercept && j == 0) continue;
    if ((column == (design.has_intercept ? column[0] : 0)).all()) {
      throw InputError(fmt::format(
          "column {} is constant, so the default prior has no scale for it; leave it out with {}, or give {}",
          quote(design.names[j]), format_option("predictors"), format_option("prior_sd")));
    }
    root(j, j) = std::sqrt((column - centre).square().mean()) / coefficient_sd;
  }
  if (!design.has_intercept) {
    return {root, fmt::format("each coefficient normal with sd {} / its column's root mean square",
                              coefficient_sd)};
  }
  return {root, fmt::format("each slope normal with sd {} / its column's sd; the predictor at the column "
                            "means normal with sd {}",
                            coefficient_sd, intercept_sd)};
}

bool is_positive_definite(const Eigen::LLT<Eigen::MatrixXd>& cholesky) {
  return cholesky.info() == Eigen::Success && (cholesky.matrixLLT().diagonal().array() > min_pivot).all();
}

Eigen::Index find_positive_definite_size(const Eigen::MatrixXd& matrix) {
  Eigen::Index valid_size = 0;
  for (Eigen::Index invalid_size = matrix.rows(); invalid_size - valid_size > 1;) {
    const Eigen::Index middle = (valid_size + invalid_size) / 2;
    (is_positive_definite(matrix.topLeftCorner(middle, middle).llt()) ? valid_size : invalid_size) = middle;
  }
  return valid_size;
}

RegressionPrior read_prior(Source file, const std::vector<std::string>& names,
                           std::optional<DecimalMark> decimal_mark) {
  const std::string source = get_source_name(file);
  const std::vector<double> entries = parse_square_matrix(read_text(file), source, names, decimal_mark);
  const auto size = static_cast<Eigen::Index>(names.size());
  const Eigen::Map<const Eigen::MatrixXd> covariance(entries.data(), size, size);
  const Eigen::VectorXd inverse_sds = covariance.diagonal().cwiseSqrt().cwiseInverse();
  for (Eigen::Index j = 0; j < size; ++j) {
    if (covariance(j, j) >= 1e-100 && covariance(j, j) <= 1e100) continue;
    throw InputError(fmt::format("{}: the covariance is not positive definite: the variance of {} is {}",
                                 source, quote(names[j]), covariance(j, j)));
  }
  const Eigen::MatrixXd correlation = inverse_sds.asDiagonal() * covariance * inverse_sds.asDiagonal();
  Eigen::Index row = 0;
  Eigen::Index column = 0;
  if ((correlation - correlation.transpose()).cwiseAbs().maxCoeff(&row, &column) > max_asymmetry) {
    throw InputError(fmt::format("{}: the covariance is not symmetric: it gives {} and {} both {} and {}",
                                 source, quote(names[row]), quote(names[column]), covariance(row, column),
                                 covariance(column, row)));
  }
  const Eigen::MatrixXd symmetric = (correlation + correlation.transpose()) / 2;
  const Eigen::LLT<Eigen::MatrixXd> cholesky(symmetric);
  if (!is_positive_definite(cholesky)) {
    const Eigen::Index failed_index = find_positive_definite_size(symmetric);
    throw InputError(
        fmt::format("{}, row and column {}: the covariance is not positive definite: {} has too much "
                    "correlation with the coefficients before it",
                    source, failed_index + 1, quote(names[failed_index])));
  }
  return {cholesky.matrixL().solve(Eigen::MatrixXd(inverse_sds.asDiagonal())),
          "normal with the covariance in " + source, entries};
}

}  // namespace

RegressionPrior make_prior(const Design& design, const RegressionOptions& options) {
  if (options.prior_sd && options.prior_covariance)
    throw InputError(
        fmt::format("give {} or {}, not both", format_option("prior_sd"), format_option("prior_covariance")));
  if (options.prior_covariance)
    return read_prior(*options.prior_covariance, design.names, options.decimal_mark);
  if (!options.prior_sd) return make_adaptive_prior(design);
  const double sd = *options.prior_sd;
  if (!(sd >= 1e-50 && sd <= 1e50))
    throw InputError(format_option("prior_sd") + " must be a positive number, from 1e-50 to 1e50");
  const auto column_count = static_cast<Eigen::Index>(design.names.size());
  return {Eigen::MatrixXd::Identity(column_count, column_count) / sd,
          fmt::format("each coefficient normal with sd {}", sd)};
}

}  // namespace manychain
