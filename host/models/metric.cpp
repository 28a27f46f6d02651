#include "host/models/metric.hpp"

namespace manychain {

using Eigen::MatrixXd;

Metric::Metric(AffineTransform transform)
    : centre(std::move(transform.centre)), scale(std::move(transform.scale)) {
  if (is_dense() && scale.isDiagonal(0)) scale = MatrixXd(scale.diagonal());
}

double Metric::compute_log_determinant() const {
  if (is_identity()) return 0;
  const Eigen::ArrayXd diagonal =
      is_dense() ? Eigen::VectorXd(scale.diagonal()) : Eigen::VectorXd(scale.col(0));
  return diagonal.abs().log().sum() + basis_scales.array().log().sum();
}

const char* Metric::get_kind() const {
  if (is_identity()) return "identity";
  if (is_dense()) return "dense";
  return basis.cols() > 0 ? "low-rank" : "diagonal";
}

MatrixXd Metric::apply_linear_part(MatrixXd whitened) const {
  if (is_identity()) return whitened;
  if (basis.cols() > 0)
    whitened +=
        MatrixXd(whitened * basis * (basis_scales.array() - 1).matrix().asDiagonal()) * basis.transpose();
  if (is_dense()) return whitened * scale.transpose();
  return whitened * scale.col(0).asDiagonal();
}

MatrixXd Metric::apply(MatrixXd whitened) const {
  if (is_identity()) return whitened;
  return apply_linear_part(std::move(whitened)).rowwise() + centre.transpose();
}

MatrixXd Metric::whiten(MatrixXd points) const {
  if (is_identity()) return points;
  MatrixXd columns = points.transpose().colwise() - centre;
  if (is_dense()) {
    scale.triangularView<Eigen::Upper>().solveInPlace(columns);
  } else {
    columns.array().colwise() *= scale.col(0).array().inverse();
  }
  if (basis.cols() > 0)
    columns +=
        basis * MatrixXd((1 / basis_scales.array() - 1).matrix().asDiagonal() * basis.transpose() * columns);
  return columns.transpose();
}

AffineTransform Metric::to_dense(Eigen::Index dimension) const {
  if (is_identity()) return {Eigen::VectorXd::Zero(dimension), MatrixXd::Identity(dimension, dimension)};
  MatrixXd dense = is_dense() ? scale : MatrixXd(scale.col(0).asDiagonal());
  if (basis.cols() > 0)
    dense += MatrixXd(dense * basis * (basis_scales.array() - 1).matrix().asDiagonal()) * basis.transpose();
  return {centre, std::move(dense)};
}

Metric Metric::compose(const Metric& inner) const {
  if (is_identity()) return inner;
  Metric composed = inner;
  if (is_dense()) {
    composed.centre = centre;
    composed.centre += scale * inner.centre;
    composed.scale =
        inner.is_dense() ? MatrixXd(scale * inner.scale) : scale * inner.scale.col(0).asDiagonal();
  } else {
    composed.centre = centre + scale.col(0).cwiseProduct(inner.centre);
    composed.scale = scale.col(0).asDiagonal() * inner.scale;
  }
  return composed;
}

}  // namespace manychain
