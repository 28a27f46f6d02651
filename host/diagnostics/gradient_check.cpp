#include "host/diagnostics/gradient_check.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "host/core/critical_values.hpp"
#include "host/core/quantiles.hpp"

namespace manychain {
namespace {

constexpr std::size_t max_gradient_suspect_count = 3;
constexpr std::uint32_t min_evaluation_chain_count = 128;
constexpr double displacement = 0.25;  // in the coordinate's own scale

// Of one coordinate: a shift, or a stretch about its mean.
enum class Perturbation { shift, stretch };

struct GradientSuspect {
  double t;
  std::uint32_t coordinate;
  Perturbation perturbation;
};

Values to_values(std::span<const double> column) { return {column.data(), column.size()}; }

class GradientCheck {
 public:
  GradientCheck(const ChainView& chains, std::uint32_t dimension, const Monitor& monitor)
      : monitor_(monitor),
        trace_(chains.trace),
        snapshots_(trace_.get_snapshots()),
        superchains_{static_cast<std::uint32_t>(snapshots_.front().get_chain_count()),
                     chains.batch.get_superchains().count},
        snapshots_per_launch_(std::clamp(min_evaluation_chain_count / superchains_.chain_count, 1U,
                                         static_cast<std::uint32_t>(snapshots_.size()))),
        evaluator_(chains.batch.create_sibling(
            *chains.evaluator, {snapshots_per_launch_ * superchains_.chain_count, superchains_.count})),
        weights_(get_superchain_sizes(superchains_) / static_cast<double>(superchains_.chain_count)),
        dimension_(dimension) {
    if (chains.sampler.get_traits().has_exact_gradient_cache) return;
    evaluate(snapshots_, std::identity(),
             [&](std::size_t /*snapshot*/, ChainTable state) { evaluated_.push_back(std::move(state)); });
  }

  std::vector<GradientSuspect> find_suspects(double max_t) const {
    std::vector<GradientSuspect> suspects(std::size_t{2} * dimension_);
    evaluator_.get_workers().for_each(dimension_, 1, [&](std::size_t coordinate) {
      const auto j = static_cast<std::uint32_t>(coordinate);
      const double centre = compute_mean(j);
      Values shifts(superchains_.chain_count);
      Values stretches(superchains_.chain_count);
      for (std::size_t snapshot = 0; snapshot < snapshots_.size(); ++snapshot) {
        const std::span<const double> positions = get_gradient_snapshots()[snapshot].column(j);
        const std::span<const double> gradients =
            get_gradient_snapshots()[snapshot].column(evaluator_.get_state_layout().gradient_slot + j);
        for (std::size_t chain = 0; chain < shifts.size(); ++chain) {
          const double weight = trace_.get_weight(snapshot, chain);
          shifts[chain] += weight * gradients[chain];
          stretches[chain] += weight * (1 + (positions[chain] - centre) * gradients[chain]);
        }
      }
      suspects[2 * coordinate] = {compute_t_statistic(shifts), j, Perturbation::shift};
      suspects[2 * coordinate + 1] = {compute_t_statistic(stretches), j, Perturbation::stretch};
    });
    std::erase_if(suspects, [&](const GradientSuspect& suspect) { return !(suspect.t > max_t); });
    std::ranges::sort(suspects, std::greater(), &GradientSuspect::t);
    return suspects;
  }

  // Beside a steep drop in the density, the gradient's mean rests on draws so rare that a valid run may have
  // none. The same identity for a finite perturbation is bounded and has no such fault: Metropolis would
  // accept the perturbation and its inverse equally often.
  double compute_bounded_t_statistic(const GradientSuspect& suspect) {
    const std::uint32_t j = suspect.coordinate;
    const double centre = compute_mean(j);
    const Values deviations = to_values(snapshots_.back().column(j)) - centre;
    const Values gradient_magnitudes = std::abs(
        to_values(get_gradient_snapshots().back().column(evaluator_.get_state_layout().gradient_slot + j)));
    const double spread = std::sqrt((deviations * deviations).sum() / static_cast<double>(deviations.size()));
    const double step =
        displacement *
        std::min(spread, 1 / compute_median({begin(gradient_magnitudes), end(gradient_magnitudes)}));

    Values differences(superchains_.chain_count);
    for (const double sign : {1.0, -1.0}) {
      const double log_jacobian = suspect.perturbation == Perturbation::stretch ? sign * step / spread : 0;
      const double shift = suspect.perturbation == Perturbation::shift ? sign * step : 0;
      const auto transform = [&](ChainTable state) {
        for (double& x : state.column(j)) x = centre + (x - centre) * std::exp(log_jacobian) + shift;
        return state;
      };
      evaluate(get_gradient_snapshots(), transform, [&](std::size_t snapshot, const ChainTable& moved) {
        const ChainTable& state = get_gradient_snapshots()[snapshot];
        for (std::size_t chain = 0; chain < differences.size(); ++chain) {
          const double log_ratio =
              moved(chain, get_density_slot()) - state(chain, get_density_slot()) + log_jacobian;
          differences[chain] +=
              trace_.get_weight(snapshot, chain) * sign * std::exp(std::min(0.0, log_ratio));
        }
      });
    }
    return compute_t_statistic(differences);
  }

 private:
  std::size_t get_density_slot() const { return evaluator_.get_state_layout().log_density_slot; }
  const std::vector<ChainTable>& get_gradient_snapshots() const {
    return evaluated_.empty() ? snapshots_ : evaluated_;
  }

  // Calls visit(index, state) with the gradient and the density at each table's positions after `transform`.
  template <class Transform, class Visit>
  void evaluate(const std::vector<ChainTable>& tables, Transform transform, Visit visit) {
    const std::size_t chain_count = superchains_.chain_count;
    ChainTable positions(snapshots_per_launch_ * chain_count, dimension_);
    for (std::size_t first = 0; first < tables.size(); first += snapshots_per_launch_) {
      const std::size_t count = std::min<std::size_t>(snapshots_per_launch_, tables.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        const ChainTable& moved = transform(tables[first + i]);
        for (std::uint32_t j = 0; j < dimension_; ++j)
          std::ranges::copy(moved.column(j), &positions(i * chain_count, j));
      }
      monitor_.check();
      evaluator_.set_states(positions);
      evaluator_.launch(0);
      std::vector<Future<ChainTable>> states;
      for (std::uint32_t i = 0; i < count; ++i) {
        const ChainRange chains{i * superchains_.chain_count, superchains_.chain_count};
        states.push_back(
            evaluator_.enqueue_read({Part::state, 0, evaluator_.get_state_slot_count(), chains}));
      }
      for (std::size_t i = 0; i < count; ++i) visit(first + i, states[i].get());
    }
  }

  double compute_mean(std::uint32_t slot) const {
    double total = 0;
    for (const ChainTable& state : snapshots_)
      total = std::reduce(state.column(slot).begin(), state.column(slot).end(), total);
    return total / static_cast<double>(snapshots_.size() * superchains_.chain_count);
  }

  double compute_t_statistic(const Values& by_chain) const {
    Values means(superchains_.count);
    for (std::uint32_t k = 0; k < superchains_.count; ++k) {
      means[k] = Values(by_chain[std::slice(superchains_.first_chain(k), superchains_.size(k), 1)]).sum() /
                 superchains_.size(k);
    }
    return std::abs((weights_ * means).sum()) / compute_standard_error(means, weights_);
  }

  const Monitor& monitor_;
  const Trace& trace_;
  const std::vector<ChainTable>& snapshots_;
  std::vector<ChainTable> evaluated_;
  kernels::Superchains superchains_;
  std::uint32_t snapshots_per_launch_;  // snapshots in a launch
  ChainBatch evaluator_;
  Values weights_;
  std::uint32_t dimension_;
};

}  // namespace

std::vector<std::uint32_t> check_gradients(const ChainView& chains, double significance_level,
                                           const Monitor& monitor) {
  const std::uint32_t dimension = chains.sampler.get_model().description().dimension;
  GradientCheck check(chains, dimension, monitor);
  const double max_t = student_t_upper_quantile(significance_level / (4.0 * dimension),
                                                chains.batch.get_superchains().count - 1);
  std::vector<GradientSuspect> suspects = check.find_suspects(max_t);
  suspects.resize(std::min(suspects.size(), max_gradient_suspect_count));
  std::vector<std::uint32_t> failed;
  for (const GradientSuspect& suspect : suspects) {
    // The two statistics are close where the gradient has light tails, so the second has a lower threshold.
    if (check.compute_bounded_t_statistic(suspect) > 0.8 * max_t) failed.push_back(suspect.coordinate);
  }
  std::ranges::sort(failed);
  failed.erase(std::unique(failed.begin(), failed.end()), failed.end());
  return failed;
}

}  // namespace manychain
