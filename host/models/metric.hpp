// The affine map from the whitened coordinates that chains move in to a model's own.
#pragma once

#include <Eigen/Core>

namespace manychain {

// Beyond it, a pilot has too few draws for a dense metric, and a search for modes keeps only the diagonal.
inline constexpr Eigen::Index max_dense_dimension = 256;

// x = centre + scale * q.
struct AffineTransform {
  Eigen::VectorXd centre;
  Eigen::MatrixXd scale;
};

// x = centre + scale * (I + basis * diag(basis_scales - 1) * basis') * q. Points are rows.
struct Metric {
  Metric() = default;  // the identity, in any dimension

  // `transform.scale` is upper triangular, or one column for a diagonal.
  explicit Metric(AffineTransform transform);

  bool is_identity() const { return centre.size() == 0; }
  bool is_dense() const { return scale.cols() > 1; }

  // "identity", "diagonal", "low-rank" or "dense".
  const char* get_kind() const;

  double compute_log_determinant() const;

  Eigen::MatrixXd apply(Eigen::MatrixXd whitened) const;
  Eigen::MatrixXd apply_linear_part(Eigen::MatrixXd whitened) const;
  Eigen::MatrixXd whiten(Eigen::MatrixXd points) const;
  AffineTransform to_dense(Eigen::Index dimension) const;

  // The map q -> centre + scale * inner(q), so the low-rank factor of `inner` replaces this one's.
  Metric compose(const Metric& inner) const;

  Eigen::VectorXd centre;
  Eigen::MatrixXd scale;
  Eigen::MatrixXd basis;  // orthonormal columns; none unless the metric is low-rank
  Eigen::VectorXd basis_scales;
};

}  // namespace manychain
