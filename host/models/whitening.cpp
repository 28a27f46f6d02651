#include "host/models/whitening.hpp"

#include <Eigen/QR>

#include "host/models/row_parts.hpp"
#include "kernels/math/links.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::uint32_t max_newton_step_count = 100;
constexpr int max_step_halving_count = 50;
constexpr Index panel_width = 48;  // the minimum number of reflectors that Eigen applies as a block
// Within this distance of the mode, in posterior sds, a full Newton step is safe, and its gain may be below
// the rounding error.
constexpr double quadratic_radius = 1e-3;

struct Evaluation {
  double log_density;
  VectorXd gradient;
  VectorXd row_weights;  // the square roots of the rows' curvatures
};

template <class LinkFunction>
Evaluation evaluate(const RegressionProblem& problem, const VectorXd& coefficients,
                    kernels::Workers& workers) {
  const RowBlocks blocks(problem.design);
  VectorXd log_likelihoods(blocks.get_block_count());
  MatrixXd gradients(coefficients.size(), blocks.get_block_count());
  VectorXd row_weights(problem.design.rows());
  blocks.for_each(workers, [&](Index block_index, Index first, Index row_count) {
    const auto design = problem.design.middleRows(first, row_count);
    const VectorXd predictors = design * coefficients;
    VectorXd derivatives(row_count);
    double log_likelihood = 0;
    for (Index row = 0; row < row_count; ++row) {
      const auto value = LinkFunction::at(predictors[row]);
      log_likelihood += value.probability.log();
      derivatives[row] = value.derivative;
      row_weights[first + row] =
          std::sqrt(std::clamp(LinkFunction::curvature(predictors[row], value.derivative), 0.0, 1.0));
    }
    log_likelihoods[block_index] = log_likelihood;
    gradients.col(block_index) = design.transpose() * derivatives;
  });
  const VectorXd prior = problem.prior_root * coefficients;
  return {log_likelihoods.sum() - 0.5 * prior.squaredNorm(),
          gradients.rowwise().sum() - problem.prior_root.transpose() * prior, std::move(row_weights)};
}

// If true, the old factorization, which dominates a step's cost, has an error of at most 2% in any direction.
bool are_weights_close(const VectorXd& old_weights, const VectorXd& weights) {
  return ((weights - old_weights).array().abs() <= 0.01 * old_weights.array()).all();
}

// Replaces the upper triangular `root` by the R factor of the weighted `rows` stacked on it. Each panel of
// columns involves only its own rows of `root`, so the zeros below them are skipped.
void fold_rows(Eigen::Ref<MatrixXd> root, const Eigen::Ref<const MatrixXd>& rows,
               const Eigen::Ref<const VectorXd>& weights, const Monitor& monitor) {
  const Index column_count = rows.cols();
  const Index block_row_count =
      std::clamp<Index>(4 * column_count, 512, 1024);  // so that a block stays in cache
  const Index max_width = std::min(panel_width, column_count);
  MatrixXd work;
  for (Index first_row = 0; first_row < rows.rows(); first_row += block_row_count) {
    const Index row_count = std::min(block_row_count, rows.rows() - first_row);
    work.resize(max_width + row_count, column_count);
    work.bottomRows(row_count) =
        weights.segment(first_row, row_count).asDiagonal() * rows.middleRows(first_row, row_count);
    for (Index first = 0; first < column_count; first += panel_width) {
      monitor.check();
      const Index width = std::min(panel_width, column_count - first);
      auto root_rows = root.block(first, first, width, column_count - first);
      auto stack = work.bottomRightCorner(width + row_count, column_count - first);
      stack.topRows(width) = root_rows;
      Eigen::Ref<MatrixXd> panel = stack.leftCols(width);
      const Eigen::HouseholderQR<Eigen::Ref<MatrixXd>> factors(panel);
      if (stack.cols() > width)
        stack.rightCols(stack.cols() - width).applyOnTheLeft(factors.householderQ().adjoint());
      root_rows = stack.topRows(width).triangularView<Eigen::Upper>();
    }
  }
}

// Returns the R factor of the row-weighted design stacked on the prior's root.
MatrixXd compute_root(const RegressionProblem& problem, const VectorXd& row_weights,
                      kernels::Workers& workers, const Monitor& monitor) {
  const Index column_count = problem.design.cols();
  const RowBlocks blocks(problem.design);
  MatrixXd roots = MatrixXd::Zero(blocks.get_block_count() * column_count, column_count);
  if (problem.prior_root.isUpperTriangular(0)) {
    roots.topRows(column_count) = problem.prior_root;
  } else {
    fold_rows(roots.topRows(column_count), problem.prior_root, VectorXd::Ones(column_count), monitor);
  }
  blocks.for_each(workers, [&](Index block_index, Index first, Index row_count) {
    fold_rows(roots.middleRows(block_index * column_count, column_count),
              problem.design.middleRows(first, row_count), row_weights.segment(first, row_count), monitor);
  });
  const Index other_row_count = roots.rows() - column_count;
  fold_rows(roots.topRows(column_count), roots.bottomRows(other_row_count), VectorXd::Ones(other_row_count),
            monitor);
  roots.conservativeResize(column_count, column_count);
  return roots;
}

void require_finite(const Eigen::Ref<const MatrixXd>& solution) {
  if (!solution.allFinite())
    throw InputError("the columns and the prior differ too much in scale; rescale the columns");
}

MatrixXd invert_root(const MatrixXd& root, kernels::Workers& workers, const Monitor& monitor) {
  MatrixXd inverse = MatrixXd::Identity(root.rows(), root.cols());
  workers.for_each((root.cols() - 1) / panel_width + 1, 1, [&](std::size_t panel) {
    monitor.check();
    const Index first = static_cast<Index>(panel) * panel_width;
    const Index end = std::min(first + panel_width, root.cols());
    root.topLeftCorner(end, end).triangularView<Eigen::Upper>().solveInPlace(
        inverse.block(0, first, end, end - first));
  });
  require_finite(inverse);
  return inverse;
}

}  // namespace

MatrixXd compute_whitening_scale(const RegressionProblem& problem, const VectorXd& row_weights,
                                 kernels::Workers& workers, const Monitor& monitor) {
  return invert_root(compute_root(problem, row_weights, workers, monitor), workers, monitor);
}

VectorXd estimate_mode(const RegressionProblem& problem, kernels::Workers& workers, const Monitor& monitor) {
  constexpr Index stride = 17;  // a prime, which is unlikely to be the period of sorted data
  const Index column_count = problem.design.cols();
  const Index row_count = problem.design.rows() / stride;
  if (row_count < std::max<Index>(1000, 50 * column_count)) return VectorXd::Zero(column_count);
  const RegressionProblem subsample{
      problem.link, problem.design(Eigen::seqN(0, row_count, stride), Eigen::seqN(0, column_count)),
      problem.prior_root};
  return find_newton_mode(subsample, estimate_mode(subsample, workers, monitor), 1, workers, monitor)
      .transform.centre;
}

Mode find_newton_mode(const RegressionProblem& problem, const VectorXd& start, double tolerance,
                      kernels::Workers& workers, const Monitor& monitor) {
  const auto evaluate_at = [&](const VectorXd& coefficients) {
    monitor.check();
    return problem.link == Link::probit ? evaluate<kernels::ProbitLink>(problem, coefficients, workers)
                                        : evaluate<kernels::LogitLink>(problem, coefficients, workers);
  };
  Mode mode{{start, {}}, 0, infinity};
  VectorXd& centre = mode.transform.centre;
  MatrixXd root;
  VectorXd factored_weights;
  for (Evaluation current = evaluate_at(start);; ++mode.iterations) {
    if (mode.iterations == 0 || !are_weights_close(factored_weights, current.row_weights)) {
      factored_weights = std::move(current.row_weights);
      root = compute_root(problem, factored_weights, workers, monitor);
    }
    mode.log_density = current.log_density;
    const VectorXd whitened_step = root.transpose().triangularView<Eigen::Lower>().solve(current.gradient);
    require_finite(whitened_step);
    const double previous_distance = std::exchange(mode.distance, whitened_step.norm());
    const bool is_near = mode.distance < quadratic_radius;
    if (mode.distance < tolerance || (is_near && mode.distance >= previous_distance) ||
        mode.iterations == max_newton_step_count)
      break;
    VectorXd move = root.triangularView<Eigen::Upper>().solve(whitened_step);
    Evaluation next = evaluate_at(centre + move);
    const auto is_acceptable = [&] { return is_near || next.log_density > current.log_density; };
    for (int halving = 0; halving < max_step_halving_count && !is_acceptable(); ++halving) {
      move /= 2;
      next = evaluate_at(centre + move);
    }
    if (!is_acceptable()) break;
    centre += move;
    current = std::move(next);
  }
  mode.transform.scale = invert_root(root, workers, monitor);
  return mode;
}

}  // namespace manychain
