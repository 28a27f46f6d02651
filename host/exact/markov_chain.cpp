#include "host/exact/markov_chain.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace manychain {
namespace {

// A smaller self-transition probability is rounding error, and must not hide periodicity.
constexpr double min_stay_probability = 1e-14;
constexpr int states_between_reports = 1 << 14;

class MatrixBuilder {
 public:
  MatrixBuilder(const StateSpace& space, const SiteSampler& sampler, const Monitor& monitor)
      : space_(space),
        sampler_(sampler),
        monitor_(monitor),
        max_cardinality_(space.model().get_max_cardinality()),
        targets_(max_cardinality_),
        log_weights_(max_cardinality_),
        row_(max_cardinality_),
        work_(3 * max_cardinality_) {}

  // Builds the transition matrix that selects a site in [first, end) in proportion to its rate. Sets `rates`
  // to the mean rate in each state.
  Transitions build_mixture(std::uint32_t first, std::uint32_t end, Eigen::VectorXd& rates) {
    Eigen::Index row_size = 1;
    for (std::uint32_t site = first; site < end; ++site) row_size += space_.model().get_cardinality(site) - 1;
    Transitions matrix(space_.size(), space_.size());
    matrix.reserve(row_size * space_.size());
    for (int state = 0; state < space_.size(); ++state) {
      entries_.clear();
      double stay_weight = 0;
      double total_rate = 0;
      for (std::uint32_t site = first; site < end; ++site) total_rate += add_moves(state, site, stay_weight);
      if (stay_weight > 0) entries_.emplace_back(state, stay_weight);
      rates[state] = total_rate / (end - first);
      std::ranges::sort(entries_);
      matrix.startVec(state);
      for (const auto& [target, probability] : entries_)
        matrix.insertBack(state, target) = probability / total_rate;
      if (state % states_between_reports == 0) monitor_.report(static_cast<double>(state) / space_.size());
    }
    matrix.finalize();
    return matrix;
  }

 private:
  // Returns the site's rate, which scales its moves and its contribution to `total_stay_weight`.
  double add_moves(int state, std::uint32_t site, double& total_stay_weight) {
    const std::uint32_t cardinality = space_.model().get_cardinality(site);
    const std::uint32_t current = space_.value(state, site);
    for (std::uint32_t value = 0; value < cardinality; ++value) {
      targets_[value] = space_.with_value(state, site, current, value);
      log_weights_[value] =
          targets_[value] == StateSpace::no_state ? -infinity : space_.log_density(targets_[value]);
    }
    restore_ties(std::span(log_weights_).first(cardinality));
    const double rate =
        sampler_.compute_row(log_weights_.data(), cardinality, current, row_.data(), work_.data());
    double stay_weight = 1;
    for (std::uint32_t value = 0; value < cardinality; ++value) {
      if (value == current || !(row_[value] > 0)) continue;
      entries_.emplace_back(targets_[value], rate * row_[value]);
      stay_weight -= row_[value];
    }
    if (stay_weight > min_stay_probability) total_stay_weight += rate * stay_weight;
    return rate;
  }

  const StateSpace& space_;
  const SiteSampler& sampler_;
  const Monitor& monitor_;
  std::size_t max_cardinality_;
  std::vector<int> targets_;
  std::vector<double> log_weights_;
  std::vector<double> row_;
  std::vector<double> work_;
  std::vector<std::pair<int, double>> entries_;
};

// Layer k has a phase for each set of k visited sites.
std::vector<MarkovChain::Layer> make_random_order_layers(std::uint32_t site_count) {
  const std::uint32_t all = (1U << site_count) - 1;
  std::vector<MarkovChain::Layer> layers(site_count);
  std::vector<Eigen::Index> phase_indices(all + 1);
  for (std::uint32_t visited = all; visited-- > 0;) {
    MarkovChain::Layer& layer = layers[std::popcount(visited)];
    phase_indices[visited] = static_cast<Eigen::Index>(layer.size());
    MarkovChain::Phase& phase = layer.emplace_back();
    for (std::uint32_t site = 0; site < site_count; ++site) {
      if ((visited >> site & 1) == 0) phase.push_back({site, phase_indices[visited | 1U << site]});
    }
  }
  return layers;
}

}  // namespace

MarkovChain::MarkovChain(const StateSpace& space, const Sampler& sampler, const Monitor& monitor)
    : space_(&space), rates_(space.size()) {
  const auto& site_sampler = dynamic_cast<const SiteSampler&>(sampler);
  const ScanPlan plan = site_sampler.get_scan_plan();
  const std::uint32_t site_count = space.model().get_site_count();
  const std::uint32_t sites_per_matrix = plan.scan == kernels::Scan::random ? site_count : 1;
  MatrixBuilder builder(space, site_sampler, monitor);
  matrices_.resize(site_count / sites_per_matrix);
  for (std::uint32_t i = 0; i < matrices_.size(); ++i) {
    builder.build_mixture(i, i + sites_per_matrix, rates_).swap(matrices_[i]);
    layers_.push_back({{{plan.order.empty() ? i : plan.order[i], 0}}});
  }
  if (plan.scan == kernels::Scan::random_order) layers_ = make_random_order_layers(site_count);
  probabilities_ = space.probabilities().cwiseProduct(rates_);
}

Eigen::MatrixXd MarkovChain::compute_expectation(std::size_t layer, const Eigen::MatrixXd& function) const {
  Eigen::MatrixXd expected =
      Eigen::MatrixXd::Zero(function.rows(), static_cast<Eigen::Index>(layers_[layer].size()));
  for (Eigen::Index column = 0; const Phase& phase : layers_[layer]) {
    for (const Choice& choice : phase)
      expected.col(column).noalias() += matrices_[choice.matrix] * function.col(choice.next_phase);
    expected.col(column++) /= static_cast<double>(phase.size());
  }
  return expected;
}

Eigen::VectorXd MarkovChain::compute_cycle_expectation(const Eigen::VectorXd& function) const {
  Eigen::MatrixXd expected = function;
  for (std::size_t layer = layers_.size(); layer-- > 0;) expected = compute_expectation(layer, expected);
  return expected;
}

double MarkovChain::compute_cycle_cost() const {
  double cost = 0;
  for (const Layer& layer : layers_) {
    for (const Phase& phase : layer) {
      for (const Choice& choice : phase) cost += static_cast<double>(matrices_[choice.matrix].nonZeros());
    }
  }
  return cost;
}

double compute_cycle_cost_bound(const SiteModel& model, kernels::Scan scan) {
  double total_cardinality = 0;
  for (std::uint32_t site = 0; site < model.get_site_count(); ++site)
    total_cardinality += model.get_cardinality(site);
  return count_states(model) * total_cardinality *
         (scan == kernels::Scan::random_order ? std::pow(2, model.get_site_count() - 1) : 1);
}

}  // namespace manychain
