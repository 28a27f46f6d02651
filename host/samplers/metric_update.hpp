// A better metric from a pilot's recent draws. The sums are taken on the device.
#pragma once

#include "host/samplers/adapter.hpp"
#include "kernels/adaptation/matrix_tasks.hpp"

namespace manychain {

class MetricUpdate {
 public:
  // Up to max_dense_dimension the estimate is dense, and is simplified if the model pays for applying it.
  // Beyond that it is diagonal and then, once the diagonal has settled, low-rank.
  explicit MetricUpdate(Adaptation& adaptation);

  // Whether it differs enough from the present metric to repay another round of adaptation.
  bool is_large() const { return is_large_; }

  // Frees the centre of most of the draws' noise, by their mean gradient.
  void centre_on_nearest_normal();

  // The sd, over the pilot's chains, of the log density less that of the new metric's standard normal. It is
  // NaN if the draws gave no estimate.
  double measure_misfit() const;

  // Gives the adaptation the new metric, and moves the pilot's chains to its coordinates.
  void apply() const;

 private:
  void estimate_dense(const Eigen::MatrixXd& position_covariance, const Eigen::MatrixXd& gradient_covariance);
  void estimate_low_rank(kernels::MatrixView history);

  // From the pilot's coordinates to the new ones, in place.
  void enqueue_whitening(kernels::MatrixView positions) const;

  Adaptation& adaptation_;
  Eigen::VectorXd mean_;  // these two are in the pilot's coordinates
  Eigen::VectorXd mean_gradient_;
  std::optional<Metric> metric_;  // all but its centre
  Eigen::MatrixXd whitening_;     // a row's deviation from mean_ times this, or one column for a diagonal
  bool is_large_ = false;
};

}  // namespace manychain
