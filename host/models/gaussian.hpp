// A normal target with unit variances and equal correlations.
#pragma once

#include "host/models/continuous_model.hpp"
#include "kernels/models/gaussian_data.hpp"
#include "manychain/models.hpp"

namespace manychain {

class GaussianModel final : public ContinuousModel {
 public:
  explicit GaussianModel(const GaussianOptions& options);

  MetricSupport get_metric_support() const override { return MetricSupport::none; }
  DeviceModel upload(const Coordinates& coordinates, const Device& device, Precision precision,
                     const Monitor& monitor) const override;
  BatchEvaluator make_evaluator(const Monitor& monitor) const override;
  std::optional<double> get_origin_log_density() const override;
  Eigen::MatrixXd whiten(const Metric& metric, const Eigen::MatrixXd& positions) const override;
  double compute_log_volume(const Metric& metric) const override;
  std::vector<Setting> settings() const override;

  // For samplers that update the original coordinates.
  DeviceModel upload_unwhitened() const;

  // Transforms rows of standard normals into draws from the target.
  Eigen::MatrixXd correlate(const Eigen::MatrixXd& normals) const;

 private:
  Approximation approximate(const SearchRequest& request, const Monitor& monitor) const override;
  DeviceModel make_data(kernels::ExchangeableMatrix precision, kernels::ExchangeableMatrix to_reported) const;

  double correlation_;
  kernels::ExchangeableMatrix variances_;
  kernels::ExchangeableMatrix root_;
};

}  // namespace manychain
