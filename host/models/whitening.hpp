// The mode of a binary regression, and coordinates that whiten it. X'X is never formed.
#pragma once

#include "host/models/continuous_model.hpp"
#include "kernels/exec/workers.hpp"
#include "manychain/models.hpp"

namespace manychain {

struct RegressionProblem {
  Link link;
  Eigen::MatrixXd design;      // each row multiplied by 1 for a success and by -1 for a failure
  Eigen::MatrixXd prior_root;  // root' root is the prior's precision; its mean is zero
};

// Returns the inverse of R, where QR is the row-weighted design stacked on the prior's root.
Eigen::MatrixXd compute_whitening_scale(const RegressionProblem& problem, const Eigen::VectorXd& row_weights,
                                        kernels::Workers& workers, const Monitor& monitor = Monitor());

struct Mode {
  AffineTransform transform;  // centred on the mode, and scaled by the curvature there
  double log_density = 0;
  double distance = 0;  // remaining distance to the true mode, in posterior sds
  std::uint32_t iterations = 0;
};

// Returns a start for Newton's method: for many rows, the mode of a subsample.
Eigen::VectorXd estimate_mode(const RegressionProblem& problem, kernels::Workers& workers,
                              const Monitor& monitor);

// Stops within `tolerance` of the mode, or when rounding prevents further progress.
Mode find_newton_mode(const RegressionProblem& problem, const Eigen::VectorXd& start, double tolerance,
                      kernels::Workers& workers, const Monitor& monitor);

}  // namespace manychain
