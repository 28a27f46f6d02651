#include "host/samplers/metric_estimate.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numeric>
#include <vector>

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// In coordinates where the positions have unit variance, Stein's identity puts the gradients' at 1 or more.
// A far smaller estimate means that the gradient is concentrated in cliffs that no draw has reached.
constexpr double min_gradient_variance = 0.05;

constexpr Index max_dimension_always_dense = 32;
constexpr double seconds_per_dense_entry = 0.15e-9;  // for one chain on one core
constexpr double max_simplification_factor = 1.15;

}  // namespace

std::optional<MatrixXd> triangularize(const MatrixXd& scale) {
  // Reversing rows and columns turns Cholesky's lower factor into an upper one.
  const Eigen::LLT<MatrixXd> reversed(MatrixXd(scale * scale.transpose()).reverse());
  MatrixXd upper = MatrixXd(reversed.matrixL()).reverse();
  if (reversed.info() != Eigen::Success || !upper.allFinite()) return std::nullopt;
  return upper;
}

std::optional<MatrixXd> estimate_dense_scale(const MatrixXd& position_covariance,
                                             const MatrixXd& gradient_covariance) {
  const Eigen::LLT<MatrixXd> factors(position_covariance);
  if (factors.info() != Eigen::Success) return std::nullopt;
  const MatrixXd root = factors.matrixL();
  const Eigen::SelfAdjointEigenSolver<MatrixXd> spectrum(
      MatrixXd(root.transpose() * MatrixXd(gradient_covariance * root)));
  const VectorXd corrections = spectrum.eigenvalues().array().max(min_gradient_variance).pow(-0.25);
  return triangularize(MatrixXd(root * spectrum.eigenvectors()) * corrections.asDiagonal());
}

VectorXd estimate_diagonal_scale(const Eigen::ArrayXd& position_variances,
                                 const Eigen::ArrayXd& gradient_variances) {
  return position_variances.sqrt() *
         (position_variances * gradient_variances).max(min_gradient_variance).pow(-0.25);
}

Index set_low_rank_factor(Metric& metric, const MatrixXd& basis, const MatrixXd& scale, double min_factor,
                          Index max_rank) {
  const Eigen::SelfAdjointEigenSolver<MatrixXd> spectrum(MatrixXd(scale * scale.transpose()));
  const VectorXd sds = spectrum.eigenvalues().cwiseSqrt();
  const auto get_factor = [&](Index k) { return std::max(sds[k], 1 / sds[k]); };
  std::vector<Index> kept(sds.size());
  std::ranges::iota(kept, 0);
  std::erase_if(kept, [&](Index k) { return !(get_factor(k) > min_factor && std::isfinite(get_factor(k))); });
  const Index count = std::ssize(kept);
  std::ranges::stable_sort(kept, std::greater(), get_factor);
  kept.resize(std::min(count, max_rank));
  metric.basis = basis * MatrixXd(spectrum.eigenvectors()(Eigen::all, kept));
  metric.basis_scales = sds(kept);
  return count;
}

Metric simplify_metric(Metric dense, double gradient_seconds) {
  const Index dimension = dense.centre.size();
  const double dense_seconds = seconds_per_dense_entry * static_cast<double>(dense.scale.size());
  if (!dense.is_dense() || dimension <= max_dimension_always_dense || 4 * dense_seconds < gradient_seconds)
    return dense;
  const MatrixXd identity = MatrixXd::Identity(dimension, dimension);
  const MatrixXd inverse = dense.scale.triangularView<Eigen::Upper>().solve(identity);
  const VectorXd sds = estimate_diagonal_scale(dense.scale.rowwise().squaredNorm(),
                                               inverse.colwise().squaredNorm().transpose());
  Metric simple({dense.centre, sds});
  const Index max_rank = dimension / 8;  // at which it costs half as much as the triangle
  const MatrixXd standardized = sds.cwiseInverse().asDiagonal() * dense.scale;
  const bool is_simple =
      set_low_rank_factor(simple, identity, standardized, max_simplification_factor, max_rank) <= max_rank;
  return is_simple ? simple : dense;
}

}  // namespace manychain
