#include "host/samplers/metric_update.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "host/samplers/metric_estimate.hpp"
#include "host/samplers/pilot.hpp"

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using kernels::MatrixView;

constexpr double max_ignored_factor = 1.3;  // in any direction's sd
constexpr double max_ignored_shift = 4;     // of the mean, in sds; only the precision suffers from it
constexpr double min_low_rank_factor = 1.5;
constexpr Index max_low_rank = 32;
constexpr Index searched_direction_count = 8;  // of the positions, and as many of the gradients
constexpr int subspace_iteration_count = 4;

double find_max_factor(const VectorXd& sds) { return std::max(sds.maxCoeff(), 1 / sds.minCoeff()); }

MatrixXd join_columns(const MatrixXd& left, const MatrixXd& right) {
  MatrixXd joined(right.rows(), left.cols() + right.cols());
  if (left.cols() > 0) joined.leftCols(left.cols()) = left;
  joined.rightCols(right.cols()) = right;
  return joined;
}

MatrixXd orthonormalize(const MatrixXd& columns) {
  return columns.householderQr().householderQ() * MatrixXd::Identity(columns.rows(), columns.cols());
}

// Multiplies each row by I + basis diag(factors - 1) basis'.
void enqueue_low_rank(const Device& device, MatrixView rows, const MatrixXd& basis,
                      const Eigen::ArrayXd& factors) {
  if (basis.cols() == 0) return;
  const DeviceMatrix directions(device, basis);
  const DeviceMatrix projections = enqueue_product(device, rows, directions);
  const DeviceMatrix excesses(device, factors - 1);
  enqueue_task(device, kernels::AffineColumns{projections, nullptr, excesses.data});
  enqueue_task(device, kernels::MatrixProduct{rows, projections, directions.transpose(), true});
}

}  // namespace

MetricUpdate::MetricUpdate(Adaptation& adaptation) : adaptation_(adaptation) {
  Pilot& pilot = adaptation.get_pilot();
  const Device& device = pilot.get_device();
  const std::uint32_t dimension = pilot.get_dimension();
  const MatrixView history = pilot.take_history();
  const DeviceMatrix device_moments(device, history.column_count, 2);
  enqueue_task(device, kernels::CentreColumns{history, history, device_moments});
  const bool is_dense = dimension <= max_dense_dimension;
  std::array<std::shared_ptr<const MatrixXd>, 2> products;  // of the positions and of the gradients
  for (std::uint32_t part = 0; part < 2 && is_dense; ++part) {
    const MatrixView draws = history.slice_columns(part * dimension, dimension);
    products[part] = enqueue_product(device, draws.transpose(), draws).enqueue_download();
  }
  const MatrixXd moments = device_moments.download();
  mean_ = moments.col(0).head(dimension);
  mean_gradient_ = moments.col(0).tail(dimension);

  const Metric& current = adaptation.coordinates.metric;
  const double freedom = history.row_count - 1.0;
  if (is_dense) {
    estimate_dense(*products[0] / freedom, *products[1] / freedom);
  } else if (current.basis.cols() == 0) {
    const VectorXd sds = estimate_diagonal_scale(moments.col(1).head(dimension) / freedom,
                                                 moments.col(1).tail(dimension) / freedom);
    if (!sds.allFinite() || !(sds.minCoeff() > 0)) return;
    metric_ = current.compose(Metric({mean_, sds}));
    whitening_ = sds.cwiseInverse();
    is_large_ = find_max_factor(sds) > max_ignored_factor;
  }
  if (!is_dense && !is_large_ && !current.is_dense()) estimate_low_rank(history);
  is_large_ = is_large_ || (metric_ && mean_.cwiseAbs().maxCoeff() > max_ignored_shift);
}

void MetricUpdate::estimate_dense(const MatrixXd& position_covariance, const MatrixXd& gradient_covariance) {
  const std::optional<MatrixXd> scale = estimate_dense_scale(position_covariance, gradient_covariance);
  if (!scale) return;
  const Metric& current = adaptation_.coordinates.metric;
  const MatrixXd current_scale = current.to_dense(mean_.size()).scale;
  std::optional<MatrixXd> composed = current_scale * *scale;
  if (current.basis.cols() > 0) composed = triangularize(*composed);
  if (!composed) return;
  metric_ = Metric({VectorXd::Zero(mean_.size()), std::move(*composed)});
  if (adaptation_.model.get_metric_support() == MetricSupport::applied)
    metric_ = simplify_metric(*metric_, adaptation_.model.description().step_seconds);
  whitening_ = metric_->whiten(current_scale.transpose());
  const Eigen::SelfAdjointEigenSolver<MatrixXd> spectrum(MatrixXd(whitening_ * whitening_.transpose()),
                                                         Eigen::EigenvaluesOnly);
  is_large_ = find_max_factor(spectrum.eigenvalues().cwiseSqrt()) > max_ignored_factor;
}

// The even chains propose the widest directions of the positions and of the gradients, and the odd ones
// measure them. So a direction that only noise made wide is measured at 1, and is dropped.
void MetricUpdate::estimate_low_rank(MatrixView history) {
  const Device& device = adaptation_.get_pilot().get_device();
  const auto dimension = static_cast<std::uint32_t>(mean_.size());
  const auto project = [&](std::uint32_t part, const MatrixXd& basis, Index parity) {
    MatrixView draws = history.slice_columns(part * dimension, dimension);
    draws = {&draws(parity, 0), draws.row_count / 2, dimension, 2, draws.column_stride};
    return std::pair(draws, enqueue_product(device, draws, DeviceMatrix(device, basis)));
  };
  RandomSource random(adaptation_.preparation.seed, get_stream_id(StreamPurpose::pilot_starts), 1);
  std::array<std::shared_ptr<const MatrixXd>, 2> parts;
  parts.fill(std::make_shared<MatrixXd>(
      MatrixXd::NullaryExpr(dimension, searched_direction_count, [&] { return random.normal(); })));
  for (int iteration = 0; iteration < subspace_iteration_count; ++iteration) {
    for (std::uint32_t part = 0; part < 2; ++part) {
      const auto [draws, projections] = project(part, orthonormalize(*parts[part]), 0);
      parts[part] = enqueue_product(device, draws.transpose(), projections).enqueue_download();
    }
    device.get_stream().synchronize();
  }
  const MatrixXd proposed = orthonormalize(join_columns(*parts[0], *parts[1]));
  for (std::uint32_t part = 0; part < 2; ++part) {
    const DeviceMatrix projections = project(part, proposed, 1).second;
    parts[part] = enqueue_product(device, projections.transpose(), projections).enqueue_download();
  }
  device.get_stream().synchronize();
  const double draw_count = history.row_count / 2.0;
  const std::optional<MatrixXd> scale = estimate_dense_scale(*parts[0] / draw_count, *parts[1] / draw_count);
  const Metric& current = adaptation_.coordinates.metric;
  metric_ = current;
  whitening_ = VectorXd::Ones(dimension);
  Metric increment({VectorXd::Zero(dimension), whitening_});
  is_large_ =
      scale && set_low_rank_factor(increment, proposed, *scale, min_low_rank_factor, max_low_rank) > 0;
  if (!is_large_) return;

  // The product of two low-rank factors is the identity outside the span of their bases.
  Metric previous = increment;
  previous.basis = current.basis;
  previous.basis_scales = current.basis_scales;
  const MatrixXd span = orthonormalize(join_columns(current.basis, increment.basis));
  const MatrixXd product = previous.apply_linear_part(increment.apply_linear_part(span.transpose())) * span;
  set_low_rank_factor(*metric_, span, product.transpose(), 1.1, max_low_rank);
}

void MetricUpdate::centre_on_nearest_normal() {
  if (!metric_) return;
  if (whitening_.cols() == 1) {
    mean_ += mean_gradient_.cwiseQuotient(whitening_.cwiseAbs2());
  } else {
    mean_ += MatrixXd(whitening_ * whitening_.transpose()).llt().solve(mean_gradient_);
  }
}

void MetricUpdate::enqueue_whitening(MatrixView positions) const {
  const Device& device = adaptation_.get_pilot().get_device();
  const DeviceMatrix mean(device, mean_);
  const DeviceMatrix whitening(device, whitening_);
  const bool is_diagonal = whitening_.cols() == 1;
  enqueue_task(device, kernels::AffineColumns{positions, mean.data, is_diagonal ? whitening.data : nullptr});
  if (!is_diagonal) {
    const DeviceMatrix deviations = DeviceMatrix::make_copy(device, positions);
    return enqueue_task(device, kernels::MatrixProduct{positions, deviations, whitening});
  }
  const Metric& current = adaptation_.coordinates.metric;
  enqueue_low_rank(device, positions, current.basis, current.basis_scales);
  enqueue_low_rank(device, positions, metric_->basis, metric_->basis_scales.cwiseInverse());
}

double MetricUpdate::measure_misfit() const {
  if (!metric_) return no_value;
  const Pilot& pilot = adaptation_.get_pilot();
  const Device& device = pilot.get_device();
  const DeviceMatrix whitened = DeviceMatrix::make_copy(device, pilot.get_positions());
  enqueue_whitening(whitened);
  const DeviceMatrix norms(device, pilot.get_chain_count(), 1);
  enqueue_task(device, kernels::ColumnNorms{norms.data, whitened.transpose()});
  const auto log_densities = DeviceMatrix::make_copy(device, pilot.get_log_densities()).enqueue_download();
  Eigen::ArrayXd residuals = norms.download().array().square() / 2;
  residuals += log_densities->array();
  return std::sqrt((residuals - residuals.mean()).square().mean());
}

void MetricUpdate::apply() const {
  Pilot& pilot = adaptation_.get_pilot();
  enqueue_whitening(pilot.get_positions());
  Metric metric = metric_.value();
  metric.centre = adaptation_.coordinates.metric.apply(mean_.transpose()).transpose();
  adaptation_.set_metric(std::move(metric));
  pilot.restart(adaptation_.sampler.model);
}

}  // namespace manychain
