#include "host/models/modes.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "host/core/lbfgs.hpp"

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::size_t max_hessians_per_round = 8;
constexpr double negligible_log_mass = 14;
constexpr double same_mode_sds = 3;
constexpr int max_step_refinements = 20;
constexpr int max_start_halvings = 6;
constexpr Index smoothness_probe_count = 31;

constexpr int near_evaluation_count = 1000;
constexpr int far_evaluation_count = 50;
constexpr int evaluations_after_half_finished = 30;
constexpr int promising_evaluation_count = 200;  // additional, for optimisers near the best mode's density
constexpr double promising_log_density_gap = 50;

// Minus the Hessian, from central differences of the gradient over `steps`.
MatrixXd compute_curvature(const VectorXd& centre, const VectorXd& steps, BatchEvaluator& evaluator) {
  const MatrixXd shifts = steps.asDiagonal();
  const MatrixXd differences = evaluator.evaluate((-shifts).rowwise() + centre.transpose()).gradients -
                               evaluator.evaluate(shifts.rowwise() + centre.transpose()).gradients;
  const MatrixXd curvature = (2 * steps).cwiseInverse().asDiagonal() * differences;
  return (curvature + curvature.transpose()) / 2;
}

// Returns an empty matrix unless `position` is within one sd of a maximum.
MatrixXd compute_mode_scale(const VectorXd& position, const VectorXd& gradient, BatchEvaluator& evaluator) {
  Eigen::ArrayXd steps = 1e-6 * (1 + position.array().abs());
  MatrixXd curvature;
  for (int refinement = 0; refinement <= max_step_refinements; ++refinement) {
    curvature = compute_curvature(position, steps, evaluator);
    // A step must be small relative to the sd that it measures, and large relative to the coordinate's
    // rounding error.
    const Eigen::ArrayXd shorter =
        (1e-3 * curvature.diagonal().array().abs().rsqrt()).max(1e-13 * position.array().abs());
    const auto is_too_long = steps > 30 * shorter;
    if (!is_too_long.any()) break;
    steps = is_too_long.select(shorter, steps).eval();
  }
  MatrixXd scale;
  if (curvature.rows() > max_dense_dimension) {
    scale = curvature.diagonal().cwiseSqrt().cwiseInverse().asDiagonal();
  } else if (const Eigen::LLT<MatrixXd> factors(curvature); factors.info() == Eigen::Success) {
    scale = factors.matrixU().solve(MatrixXd::Identity(curvature.rows(), curvature.rows()));
  }
  return scale.size() > 0 && (scale.transpose() * gradient).norm() < 1 ? scale : MatrixXd();
}

// Far from the bulk, differences of large terms become rounding noise, which has spurious maxima. At one sd
// from a true maximum, the second-order change in the log density is about half of that implied by the
// gradient at the end point.
bool is_smooth_maximum(const AffineTransform& mode, BatchEvaluator& evaluator) {
  RandomSource random(0, get_stream_id(StreamPurpose::mode_starts));
  MatrixXd offsets =
      MatrixXd::NullaryExpr(smoothness_probe_count + 1, mode.centre.size(), [&] { return random.normal(); });
  offsets.array().colwise() *=
      Eigen::ArrayXd::LinSpaced(offsets.rows(), 0, 1).sqrt() / offsets.rowwise().norm().array();
  offsets *= mode.scale.transpose();
  const Evaluations nearby = evaluator.evaluate(offsets.rowwise() + mode.centre.transpose());
  Index consistent_count = 0;
  for (Index row = 1; row < offsets.rows(); ++row) {
    const double linear_change = nearby.gradients.row(0).dot(offsets.row(row));
    const double density_change = nearby.log_densities[row] - nearby.log_densities[0] - linear_change;
    const double gradient_change = nearby.gradients.row(row).dot(offsets.row(row)) - linear_change;
    consistent_count +=
        density_change < 0.1 * gradient_change && density_change > 3 * gradient_change ? 1 : 0;
  }
  return 3 * consistent_count > smoothness_probe_count;
}

class ModeSearch {
 public:
  explicit ModeSearch(BatchEvaluator& evaluator) : evaluator_(evaluator) {}

  // The optimisers work in coordinates with the origin `centre` and the units `sds`.
  void search_from(MatrixXd starts, const VectorXd& centre, const VectorXd& sds, int evaluation_count) {
    centre_ = centre;
    sds_ = sds;
    std::vector<Lbfgs> optimisers = start_optimisers(std::move(starts));
    maximize(optimisers, evaluation_count);
    std::ranges::stable_sort(optimisers, std::greater(), [](const Lbfgs& optimiser) {
      return std::pair(optimiser.is_finished(), optimiser.get_value());
    });
    std::size_t hessian_count = 0;
    for (const Lbfgs& optimiser : optimisers) {
      if (!modes_.empty() && !optimiser.is_finished() && !is_promising(optimiser)) continue;
      if (is_at_known_mode(optimiser) || hessian_count++ >= max_hessians_per_round) continue;
      const VectorXd position = unscale(optimiser.get_position());
      MatrixXd scale = compute_mode_scale(position, optimiser.get_gradient().cwiseQuotient(sds_), evaluator_);
      if (scale.size() == 0 || !is_smooth_maximum({position, scale}, evaluator_)) continue;
      const double log_mass = optimiser.get_value() + scale.diagonal().array().log().sum();
      modes_.push_back({optimiser.get_value(), log_mass, {position, std::move(scale)}});
    }
    std::ranges::stable_sort(modes_, std::greater(), &LocalMode::log_mass);
  }

  std::vector<AffineTransform> get_significant_modes() const {
    std::vector<AffineTransform> transforms;
    for (const LocalMode& mode : modes_) {
      if (mode.log_mass > modes_[0].log_mass - negligible_log_mass) transforms.push_back(mode.transform);
    }
    return transforms;
  }

 private:
  struct LocalMode {
    double log_density;
    double log_mass;
    AffineTransform transform;
  };

  VectorXd unscale(const VectorXd& position) const { return centre_ + sds_.cwiseProduct(position); }

  bool is_promising(const Lbfgs& optimiser) const {
    return !modes_.empty() && optimiser.get_value() > modes_[0].log_density - promising_log_density_gap;
  }

  // Comparing the densities first saves most of the triangular solves.
  bool is_at_known_mode(const Lbfgs& optimiser) const {
    return std::ranges::any_of(modes_, [&](const LocalMode& mode) {
      return optimiser.get_value() > mode.log_density - same_mode_sds * same_mode_sds &&
             mode.transform.scale.triangularView<Eigen::Upper>()
                     .solve(unscale(optimiser.get_position()) - mode.transform.centre)
                     .norm() < same_mode_sds;
    });
  }

  // A start with a non-finite density is moved towards the centre, and is dropped if the density stays
  // non-finite.
  std::vector<Lbfgs> start_optimisers(MatrixXd starts) {
    std::vector<Lbfgs> optimisers;
    for (int halving = 0; halving <= max_start_halvings && starts.rows() > 0; ++halving) {
      const Evaluations evaluated = evaluator_.evaluate(starts);
      std::vector<Index> retried;
      for (Index row = 0; row < starts.rows(); ++row) {
        if (!evaluated.is_finite_at(row)) {
          retried.push_back(row);
          continue;
        }
        VectorXd position = (starts.row(row).transpose() - centre_).cwiseQuotient(sds_);
        const double step_length = std::max(1.0, position.norm() / 4);
        optimisers.emplace_back(std::move(position), evaluated.log_densities[row],
                                evaluated.gradients.row(row).transpose().cwiseProduct(sds_), step_length);
      }
      starts = ((starts(retried, Eigen::seqN(0, starts.cols())).rowwise() + centre_.transpose()) / 2).eval();
    }
    return optimisers;
  }

  void maximize(std::vector<Lbfgs>& optimisers, int evaluation_count) {
    std::vector<Lbfgs*> active;
    active.reserve(optimisers.size());
    for (Lbfgs& optimiser : optimisers) active.push_back(&optimiser);
    for (int remaining = evaluation_count; remaining > -promising_evaluation_count; --remaining) {
      std::erase_if(active, [&](const Lbfgs* optimiser) {
        return optimiser->is_finished() || is_at_known_mode(*optimiser) ||
               (remaining <= 0 && !is_promising(*optimiser));
      });
      if (active.empty()) return;
      if (2 * active.size() <= optimisers.size())
        remaining = std::min(remaining, evaluations_after_half_finished);
      MatrixXd points(active.size(), centre_.size());
      for (Index i = 0; i < points.rows(); ++i) points.row(i) = unscale(active[i]->ask());
      const Evaluations evaluated = evaluator_.evaluate(points);
      for (Index i = 0; i < points.rows(); ++i)
        active[i]->tell(evaluated.log_densities[i],
                        evaluated.gradients.row(i).transpose().cwiseProduct(sds_));
    }
  }

  BatchEvaluator& evaluator_;
  VectorXd centre_;
  VectorXd sds_;
  std::vector<LocalMode> modes_;  // in descending order of mass
};

}  // namespace

std::vector<AffineTransform> find_modes(BatchEvaluator& evaluator, const MatrixXd& near_starts,
                                        const SearchHints& hints, const SearchRequest& request) {
  const Index dimension = near_starts.cols();
  const AffineTransform fallback{near_starts.row(evaluator.evaluate(near_starts).find_best_row().value_or(0)),
                                 MatrixXd::Identity(dimension, dimension)};
  ModeSearch search(evaluator);
  const auto get_transforms = [&] {
    const std::vector<AffineTransform> transforms = search.get_significant_modes();
    return transforms.empty() ? std::vector{fallback} : transforms;
  };
  search.search_from(near_starts, VectorXd::Zero(dimension), VectorXd::Ones(dimension),
                     near_evaluation_count);
  if (request.is_local) return get_transforms();

  RandomSource random(request.seed, get_stream_id(StreamPurpose::mode_starts));
  const AffineTransform best = get_transforms().front();
  const VectorXd sds = best.scale.rowwise().norm();
  const MatrixXd far = draw_far_starts(best.centre, sds, hints, random);
  const MatrixXd hinted = select_hinted_starts(best.centre, hints, evaluator, random);
  MatrixXd starts(far.rows() + hinted.rows(), dimension);
  starts << far, hinted;
  search.search_from(std::move(starts), best.centre, sds, far_evaluation_count);
  return get_transforms();
}

}  // namespace manychain
