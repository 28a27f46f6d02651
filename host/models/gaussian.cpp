#include "host/models/gaussian.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "host/core/spelling.hpp"
#include "host/runtime/discovery.hpp"
#include "manychain/errors.hpp"

namespace manychain {

GaussianModel::GaussianModel(const GaussianOptions& options)
    : correlation_(options.correlation),
      variances_{1 + (options.dimension - 1) * options.correlation,
                 options.dimension > 1 ? 1 - options.correlation : 1},
      root_{std::sqrt(variances_.mean_eigenvalue), std::sqrt(variances_.contrast_eigenvalue)} {
  description_.name = description_.module = "gaussian";
  description_.notes.facts = {
      {"target", fmt::format("{} coordinates with mean 0, variance 1 and correlation {}", options.dimension,
                             options.correlation)}};
  for (std::uint32_t j = 0; j < options.dimension; ++j)
    description_.quantities.push_back({fmt::format("x[{}]", j + 1), j});
  description_.measured_count = description_.dimension = options.dimension;
  description_.step_seconds = 4e-9 + 2e-9 * options.dimension;
}

DeviceModel GaussianModel::upload(const Coordinates& /*coordinates*/, const Device& /*device*/,
                                  Precision /*precision*/, const Monitor& /*monitor*/) const {
  return make_data({1, 1}, root_);
}

DeviceModel GaussianModel::upload_unwhitened() const {
  return make_data({1 / variances_.mean_eigenvalue, 1 / variances_.contrast_eigenvalue}, {1, 1});
}

BatchEvaluator GaussianModel::make_evaluator(const Monitor& monitor) const {
  return make_cpu_evaluator(upload_unwhitened(), open_cpu({}, {}), monitor);
}

Eigen::MatrixXd GaussianModel::correlate(const Eigen::MatrixXd& normals) const {
  return (root_.contrast_eigenvalue * normals).colwise() +
         (root_.mean_eigenvalue - root_.contrast_eigenvalue) * normals.rowwise().mean();
}

Eigen::MatrixXd GaussianModel::whiten(const Metric& /*metric*/, const Eigen::MatrixXd& positions) const {
  return (positions / root_.contrast_eigenvalue).colwise() +
         (1 / root_.mean_eigenvalue - 1 / root_.contrast_eigenvalue) * positions.rowwise().mean();
}

double GaussianModel::compute_log_volume(const Metric& /*metric*/) const {
  return std::log(root_.mean_eigenvalue) + (description_.dimension - 1) * std::log(root_.contrast_eigenvalue);
}

std::optional<double> GaussianModel::get_origin_log_density() const {
  return -0.5 * description_.dimension * std::log(2 * std::numbers::pi) - compute_log_volume({});
}

std::vector<Setting> GaussianModel::settings() const {
  return {{"dimension", fmt::to_string(description_.dimension), true},
          {"correlation", fmt::to_string(correlation_), true}};
}

Approximation GaussianModel::approximate(const SearchRequest& /*request*/, const Monitor& /*monitor*/) const {
  return {{Metric()}, get_plain_coordinates()};
}

DeviceModel GaussianModel::make_data(kernels::ExchangeableMatrix precision,
                                     kernels::ExchangeableMatrix to_reported) const {
  const double diagonal =
      precision.contrast_eigenvalue +
      (precision.mean_eigenvalue - precision.contrast_eigenvalue) / description_.dimension;
  const kernels::GaussianData data{description_.dimension, precision, to_reported, 1 / std::sqrt(diagonal)};
  return {std::make_shared<kernels::GaussianData>(data), {}};
}

ModelPointer make_gaussian(const GaussianOptions& options) {
  constexpr std::uint32_t max_dimension = 4096;
  if (options.dimension < 1 || options.dimension > max_dimension)
    throw InputError(fmt::format("{} must be from 1 to {}", format_option("dimension"), max_dimension));
  const double min_correlation = -1.0 / std::max(1U, options.dimension - 1);
  if (!(options.correlation > min_correlation && options.correlation < 1)) {
    throw InputError(fmt::format(
        "{} must be above {:.6g} and below 1, for the covariance of {} coordinates to be positive definite",
        format_option("correlation"), min_correlation, options.dimension));
  }
  return std::make_shared<GaussianModel>(options);
}

}  // namespace manychain
