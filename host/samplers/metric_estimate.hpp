// Metrics from the moments of positions and of the gradients there.
//
// The covariance is the geometric mean of the positions' covariance and the inverse of the gradients', which
// minimises the Fisher divergence from a standard normal. On a normal target it is exact from any draws that
// span the space.
#pragma once

#include <optional>

#include "host/models/metric.hpp"

namespace manychain {

// Upper triangular; nothing if the draws do not span the space.
std::optional<Eigen::MatrixXd> estimate_dense_scale(const Eigen::MatrixXd& position_covariance,
                                                    const Eigen::MatrixXd& gradient_covariance);

Eigen::VectorXd estimate_diagonal_scale(const Eigen::ArrayXd& position_variances,
                                        const Eigen::ArrayXd& gradient_variances);

// An upper triangular matrix whose product with its transpose is that of `scale`.
std::optional<Eigen::MatrixXd> triangularize(const Eigen::MatrixXd& scale);

// Sets the low-rank factor of `metric` so that it has the covariance of `scale`, which is given in the
// orthonormal `basis`. It keeps up to `max_rank` directions whose sd is beyond `min_factor` or its inverse,
// and returns how many there are in all.
Eigen::Index set_low_rank_factor(Metric& metric, const Eigen::MatrixXd& basis, const Eigen::MatrixXd& scale,
                                 double min_factor, Eigen::Index max_rank);

// A diagonal or low-rank metric whose sd in every direction is within 15% of that of `dense`, if one saves a
// significant part of a gradient that takes `gradient_seconds` besides; else `dense`.
Metric simplify_metric(Metric dense, double gradient_seconds);

}  // namespace manychain
