#include "host/models/graph_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/digest.hpp"
#include "host/inference/feasible_states.hpp"
#include "host/inference/parity_core.hpp"
#include "host/inference/sum_distribution.hpp"
#include "host/models/conditional_tables.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double max_mixed_log_weight = 2000;  // above the log of any double; the float error is then 1e-4
constexpr double max_bulk_log_weight = 64;     // a move in the bulk rarely involves larger terms

// Of the finite log weights.
double find_max_magnitude(const Factor& factor) {
  double magnitude = 0;
  for (const double log_weight : factor.log_weights)
    magnitude = std::max(magnitude, std::isfinite(log_weight) ? std::abs(log_weight) : 0);
  return magnitude;
}

kernels::GraphTables upload_graph_tables(const ConditionalTables& tables, const Device& device,
                                         Precision precision, DeviceModel& model) {
  return {
      model.add_buffer(device, tables.sites), model.add_buffer(device, tables.terms),
      model.add_buffer(device, tables.neighbours),
      model.buffers.emplace_back(upload_in_precision(tables.log_weights, device, precision)).data<void>()};
}

// Sets the rounding errors of the log density, which chains update by differences of each site's summed log
// weights.
void describe_rounding(const FactorGraph& graph, ModelDescription& description) {
  std::vector<double> site_magnitudes(graph.cardinalities.size());
  for (const Factor& factor : graph.factors) {
    const double magnitude = find_max_magnitude(factor);
    if (magnitude > max_mixed_log_weight) description.precision = Precision::full_double;
    for (const std::uint32_t site : factor.scope) site_magnitudes[site] += magnitude;
  }
  RoundingErrors errors;
  for (const double magnitude : site_magnitudes) {
    errors.from_start = std::hypot(errors.from_start, 2 * magnitude);
    errors.per_move = std::max(errors.per_move, 2 * std::min(magnitude, max_bulk_log_weight));
  }
  description.rounding_errors = {{}, errors};
}

}  // namespace

GraphModel::GraphModel(FactorGraph free_graph, std::optional<double> sum_threshold, std::string source,
                       std::string infeasible_message)
    : graph_(std::move(free_graph)),
      sum_threshold_(sum_threshold),
      source_(std::move(source)),
      infeasible_message_(std::move(infeasible_message)),
      sites_(list_sites(graph_)) {
  const auto site_count = static_cast<std::uint32_t>(graph_.cardinalities.size());
  layout_ = make_site_layout(site_count, site_count == 0 ? 2 : std::ranges::max(graph_.cardinalities), 0);
  double read_count = 0;
  for (const Factor& factor : graph_.factors) {
    log_density_bound_ += std::ranges::max(factor.log_weights);
    zero_factor_count_ += std::isinf(std::ranges::min(factor.log_weights)) ? 1 : 0;
    const auto size = static_cast<double>(factor.scope.size());
    read_count += size * (size - 1) * (1 + layout_.max_cardinality / 4.0);
  }
  description_.module = "graph";
  description_.measured_count = 2;
  if (!sum_threshold_) describe_rounding(graph_, description_);
  description_.indicator_count = sites_.back().first_indicator;
  description_.step_seconds = 5e-9 + 1e-9 * read_count / site_count;
}

Quantity GraphModel::make_indicator(std::string name, std::uint32_t site, std::uint32_t value) const {
  const std::uint32_t tracked = description_.measured_count + sites_[site].indicator(value);
  if (sites_[site].is_counted(value) == 0) return {std::move(name), tracked, 1, -1};
  return {std::move(name), tracked};
}

void GraphModel::require_free_sites() const {
  if (get_site_count() == 0)
    throw InputError(source_ +
                     ": every variable is observed or has one value, so there is nothing to sample");
}

void GraphModel::require_positive_mass(double log_partition) const {
  if (std::isinf(log_partition)) throw InputError(infeasible_message_);
}

PrunedGraph GraphModel::prune_graph() const {
  std::optional<PrunedGraph> pruned = prune(graph_);
  if (!pruned) throw InputError(infeasible_message_);
  return std::move(*pruned);
}

// No state of positive probability has a log density below minus the sum of the magnitudes.
double GraphModel::get_soft_log_weight() const {
  double gap = 40;
  for (const Factor& factor : graph_.factors) gap += 2 * find_max_magnitude(factor);
  for (const std::uint32_t cardinality : graph_.cardinalities) gap += std::log(cardinality);
  return -gap;
}

FactorGraph GraphModel::soften_zeros() const {
  const PrunedGraph& pruned = plans_.get_graph();
  const double soft_log_weight = get_soft_log_weight();
  FactorGraph softened = graph_;
  for (Factor& factor : softened.factors) {
    for (double& log_weight : factor.log_weights) log_weight = std::max(log_weight, soft_log_weight);
  }
  for (std::uint32_t site = 0; site < get_site_count(); ++site) {
    if (pruned.values[site].empty()) continue;
    Factor& domain =
        softened.factors.emplace_back(Factor{{site}, std::vector(get_cardinality(site), -infinity)});
    for (const std::uint32_t value : pruned.values[site]) domain.log_weights[value] = 0;
  }
  return softened;
}

LogDensityRange GraphModel::get_log_density_range() const {
  double variance =
      has_joint_zeros() ? static_cast<double>(zero_factor_count_) * std::pow(get_soft_log_weight(), 2) : 0;
  for (const Factor& factor : graph_.factors) variance += std::pow(find_max_magnitude(factor), 2);
  return {log_density_bound_, std::sqrt(variance)};
}

// Chains whose tables are near their maxima have reached the mode.
std::uint32_t GraphModel::count_unverifiable_variables(double tracked_log_density) const {
  constexpr double negligible_deficit = 0.01;
  const std::optional<ParityCore> core = find_parity_core(graph_);
  if (!core || -tracked_log_density < std::max(core->disordered_deficit / 2, negligible_deficit)) return 0;
  return core->variable_count;
}

MixingObstacle GraphModel::find_obstacle(const std::vector<std::uint32_t>& tracked) const {
  const auto mixes_slowly = [&](std::uint32_t site) {
    const auto next =
        std::ranges::lower_bound(tracked, description_.measured_count + sites_[site].first_indicator);
    return next != tracked.end() && *next < description_.measured_count + sites_[site + 1].first_indicator;
  };
  const auto blocks_moves = [&](const Factor& factor) {
    return factor.scope.size() > 1 && std::ranges::any_of(factor.scope, mixes_slowly) &&
           has_joint_constraint(graph_, factor);
  };
  if (std::ranges::any_of(graph_.factors, blocks_moves)) {
    return {
        "Zeros in the tables tie these variables together, so the chain is probably reducible: no change "
        "of one variable leads from some states to others.",
        "Try the kernel exact or blocked-gibbs.", true};
  }
  return {"The model probably has several modes, which single-site kernels cross slowly.",
          "Try the kernel exact or parallel-tempering.", true};
}

std::vector<double> GraphModel::compute_measures(const Assignment& values) const {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  if (sum_threshold_) return {sum, sum > *sum_threshold_ ? 1.0 : 0.0};
  return {sum, graph_.log_density(values) - log_density_bound_};
}

Solution GraphModel::solve(const SolveRequest& request) const {
  const PrunedGraph& pruned = plans_.get_graph();
  const EliminationTree& tree = plan_solution(plans_, request);
  JunctionTree inference(pruned, tree, request.workers, request.monitor);
  const double log_partition = inference.get_log_partition();
  require_positive_mass(log_partition);
  const double tail_probability =
      sum_threshold_ ? compute_sum_tail_probability(pruned, tree, inference, *sum_threshold_) : 0;
  JunctionTree::Solution solution = std::move(inference).solve();
  std::vector<double> marginals;
  long double sum = 0;
  for (std::uint32_t site = 0; site < get_site_count(); ++site) {
    const std::size_t first = marginals.size();
    marginals.resize(first + get_cardinality(site));
    for (std::uint32_t rank = 0; rank < pruned.cardinalities[site]; ++rank) {
      const std::uint32_t value = pruned.get_value(site, rank);
      sum += value * (marginals[first + value] = solution.marginals[site][rank]);
    }
  }
  return {log_partition,
          std::move(solution.mode),
          {static_cast<double>(sum),
           sum_threshold_ ? tail_probability : solution.mean_log_density - log_density_bound_},
          std::move(marginals)};
}

// Digests the log weights as float, since the last bit of a logarithm is machine-dependent.
std::vector<Setting> GraphModel::settings() const {
  Digest data;
  data.add_all(graph_.cardinalities);
  for (const Factor& factor : graph_.factors)
    data.add_all(factor.scope)
        .add_all(std::vector<float>(factor.log_weights.begin(), factor.log_weights.end()));
  return {{sum_threshold_ ? "data, coupling, field or detection" : "data", data.hex()}};
}

std::vector<IndicatorLocation> GraphModel::get_indicator_locations() const {
  std::vector<IndicatorLocation> locations;
  for (std::uint32_t site = 0; site < get_site_count(); ++site) {
    const std::uint32_t shift = layout_.get_bit_shift(site);
    for (std::uint32_t value = 0; value < get_cardinality(site); ++value) {
      if (sites_[site].is_counted(value) == 1)
        locations.push_back({layout_.get_word_index(site), layout_.value_mask() << shift, value << shift});
    }
  }
  return locations;
}

DeviceModel GraphModel::upload_tables(const kernels::SiteData& layout, const ConditionalRequest& request,
                                      const Device& device, Precision precision) const {
  const bool is_softened = request.softens_zeros && has_zeros();
  const FactorGraph softened = is_softened ? soften_zeros() : FactorGraph();
  const FactorGraph& graph = is_softened ? softened : graph_;
  DeviceModel model;
  kernels::FactorGraphData data{
      layout, {}, {}, precision == Precision::full_double, sum_threshold_.value_or(-1)};
  if (request.has_conditionals) {
    data.conditionals = upload_graph_tables(tabulate_conditionals(graph, layout_), device, precision, model);
  } else {
    data.conditionals.sites = model.add_buffer(device, sites_);
  }
  if (request.has_density && (request.softens_zeros || !sum_threshold_))
    data.density = upload_graph_tables(tabulate_density(graph, layout_), device, precision, model);
  model.data = std::make_shared<kernels::FactorGraphData>(data);
  return model;
}

void GraphModel::for_each_neighbour(const NeighbourVisitor& visit) const {
  for (const Factor& factor : graph_.factors) {
    for (const std::uint32_t site : factor.scope) {
      for (const std::uint32_t neighbour : factor.scope) {
        if (neighbour != site) visit(site, neighbour);
      }
    }
  }
}

// Chains from random states all reach the widest mode, so a quarter of the starts are greedy or constant
// instead.
Assignment GraphModel::make_preferred_start(std::size_t index, RandomSource& random) const {
  if (index % 8 == 3) return find_greedy_state(graph_, random);
  if (index % 8 != 7) return {};
  Assignment constant_state = graph_.cardinalities;
  for (std::uint32_t& value : constant_state) value = static_cast<std::uint32_t>(index / 8 % value);
  return constant_state;
}

std::vector<Start> GraphModel::draw_starts(const StartRequest& request, RandomSource& random) const {
  std::vector<Start> starts;
  const auto report = [&] { request.monitor.report(static_cast<double>(starts.size()) / request.count); };
  const auto check_deadline = [&] {
    report();
    if (request.monitor.seconds() < request.deadline) return;
    throw TimeLimitExceeded("the search for states of positive probability to start from");
  };
  FeasibleStates feasible(graph_);
  while (starts.size() < request.count) {
    const std::optional<Assignment> values =
        feasible.draw(random, check_deadline, make_preferred_start(starts.size(), random));
    if (!values) throw InputError(infeasible_message_);
    starts.push_back(encode_start(*values));
    report();
  }
  return starts;
}

}  // namespace manychain
