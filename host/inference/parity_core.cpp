#include "host/inference/parity_core.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <queue>
#include <ranges>

namespace manychain {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXi;

constexpr std::size_t max_analysed_table_size = 1 << 16;
constexpr double min_high_order_ratio = 2;       // of the variance in orders above 2 to that in order 2
constexpr double min_check_correlation = 0.93;   // it is 0.8 for a table of normal entries
constexpr double max_satisfying_fraction = 0.9;  // above it, a table is more like a clause
constexpr double max_hiding_bias = 0.5;    // of the product of the biases of a check's variables, but for two
constexpr double min_core_entropy = 14;    // chains reach one of fewer than e^14 states by chance
constexpr double min_log_mass_ratio = -5;  // of the hidden state to the others
constexpr double min_redundancy = 2;       // of the checks' information over the variables' entropy

// What satisfying one or more checks means, against uniform values.
struct CheckEffect {
  double gain = 0;         // the log of a satisfying entry's weight over the mean weight
  double deficit = 0;      // the shortfall of the tilted mean of the log weights from that entry's
  double information = 0;  // minus the log of the fraction of the entries that satisfy

  void add(const CheckEffect& other, double sign) {
    gain += sign * other.gain;
    deficit += sign * other.deficit;
    information += sign * other.information;
  }
};

// The sums of the tables on each set of variables, in which a zero counts as the smallest other entry.
std::vector<Factor> merge_factors(const FactorGraph& graph) {
  std::map<std::vector<std::uint32_t>, std::vector<double>> tables;
  Assignment values(graph.cardinalities.size());
  for (const Factor& factor : graph.factors) {
    if (factor.log_weights.size() > max_analysed_table_size) continue;
    double min_log_weight = std::ranges::max(factor.log_weights);
    for (const double entry : factor.log_weights) {
      if (std::isfinite(entry)) min_log_weight = std::min(min_log_weight, entry);
    }
    std::vector<std::uint32_t> scope = factor.scope;
    std::ranges::sort(scope);
    std::vector<double>& table = tables[scope];
    table.resize(factor.log_weights.size());
    auto entry = table.begin();
    graph.for_each_state(scope, values,
                         [&] { *entry++ += std::max(graph.log_weight(factor, values), min_log_weight); });
  }
  std::vector<Factor> factors;
  factors.reserve(tables.size());
  for (auto& [scope, table] : tables) factors.emplace_back(scope, std::move(table));
  return factors;
}

// Subtracts from `table` its mean in each of `group_count` groups of equal size, and returns those means.
ArrayXd remove_group_means(ArrayXd& table, const ArrayXi& groups, int group_count) {
  ArrayXd means = ArrayXd::Zero(group_count);
  for (Eigen::Index entry = 0; entry < table.size(); ++entry) means[groups[entry]] += table[entry];
  means *= 1.0 * group_count / static_cast<double>(table.size());
  for (Eigen::Index entry = 0; entry < table.size(); ++entry) table[entry] -= means[groups[entry]];
  return means;
}

// Of a check that the `count` largest entries of `table` satisfy. They must be several, since a greedy start
// finds a single one.
CheckEffect measure_check(ArrayXd table, Eigen::Index count) {
  const double fraction = static_cast<double>(count) / static_cast<double>(table.size());
  if (count < 2 || fraction > max_satisfying_fraction) return {};
  std::ranges::sort(table, std::greater());
  table -= table.maxCoeff();
  const ArrayXd weights = table.exp();
  const double top_mean = table.head(count).mean();
  const double gain = top_mean - std::log(weights.mean());
  if (gain < 1e-9) return {};
  return {gain, std::max(0.0, top_mean - (weights * table).sum() / weights.sum()), -std::log(fraction)};
}

// The size of the upper level, if `table`, whose mean is 0, has nearly two levels; otherwise 0.
Eigen::Index count_upper_level(ArrayXd table) {
  std::ranges::sort(table, std::greater());
  double best_covariance = min_check_correlation * std::sqrt(table.square().mean());
  Eigen::Index best_count = 0;
  double sum = 0;
  for (Eigen::Index count = 1; count < table.size(); ++count) {
    sum += table[count - 1];
    const double covariance = sum / std::sqrt(static_cast<double>(count * (table.size() - count)));
    if (covariance <= best_covariance) continue;
    best_covariance = covariance;
    best_count = count;
  }
  return best_count;
}

// An analysis of variance, which adds the main effects to `fields`.
CheckEffect analyse_table(const Factor& factor, std::vector<ArrayXd>& fields) {
  const ArrayXd whole = ArrayXd::Map(factor.log_weights.data(), std::ssize(factor.log_weights));
  ArrayXd table = whole - whole.mean();
  std::vector<std::pair<ArrayXi, int>> axes;  // each entry's value, and the cardinality
  Eigen::Index stride = table.size();
  for (const std::uint32_t variable : factor.scope) {
    const auto cardinality = static_cast<int>(fields[variable].size());
    stride /= cardinality;
    ArrayXi values(table.size());
    for (int entry = 0; entry < values.size(); ++entry)
      values[entry] = static_cast<int>(entry / stride % cardinality);
    fields[variable] += remove_group_means(table, values, cardinality);
    axes.emplace_back(std::move(values), cardinality);
  }
  if (axes.size() < 3) return {};
  double pair_variance = 0;
  for (const auto& [index, first] : std::views::enumerate(axes)) {
    for (const auto& [values, cardinality] : axes | std::views::take(index)) {
      pair_variance +=
          remove_group_means(table, first.first * cardinality + values, first.second * cardinality)
              .square()
              .mean();
    }
  }
  const double variance = table.square().mean();
  if (variance <= min_high_order_ratio * pair_variance) return {};
  if (const Eigen::Index count = count_upper_level(table); count > 0) return measure_check(table, count);
  CheckEffect effect = measure_check(whole, (whole > whole.maxCoeff() - 1e-6 * std::sqrt(variance)).count());
  effect.information = effect.gain;  // other entries may be nearly as large as the tied ones
  return effect;
}

// Biased variables turn a check into a coupling of the others, which leads chains to a state that suits the
// fields. A bias is from 0 for a uniform variable to 1 for a constant one.
std::vector<CheckEffect> drop_visible_checks(const FactorGraph& graph, std::vector<CheckEffect> checks,
                                             const ArrayXd& biases) {
  for (auto&& [factor, check] : std::views::zip(graph.factors, checks)) {
    if (check.gain == 0) continue;
    ArrayXd scope_biases = biases(factor.scope);
    std::ranges::sort(scope_biases);
    if (scope_biases.tail(scope_biases.size() - 2).prod() > max_hiding_bias) check = {};
  }
  return checks;
}

// Removes the variable that adds least to the hidden state's mass, again and again, and returns the last set
// that is a core. `costs` has minus the log probability of each variable's value in that state.
std::optional<ParityCore> peel_variables(const FactorGraph& graph, std::vector<CheckEffect> checks,
                                         const ArrayXd& costs) {
  ArrayXd surpluses = -costs;
  CheckEffect total;
  for (const auto& [factor, check] : std::views::zip(graph.factors, checks)) {
    total.add(check, 1);
    for (const std::uint32_t variable : factor.scope) surpluses[variable] += check.gain;
  }
  double cost = costs.sum();
  double entropy = 0;
  std::priority_queue<std::pair<double, std::uint32_t>> queue;  // a variable's latest entry is its first
  auto variable_count = static_cast<std::uint32_t>(costs.size());
  for (std::uint32_t variable = 0; variable < variable_count; ++variable) {
    entropy += std::min(costs[variable], std::log(graph.cardinalities[variable]));
    queue.emplace(-surpluses[variable], variable);
  }

  const Incidence incidence = graph.compute_incidence();
  std::vector<bool> is_removed(variable_count);
  std::optional<ParityCore> core;
  while (variable_count > 0 && entropy > min_core_entropy) {
    const std::uint32_t variable = queue.top().second;
    queue.pop();
    if (is_removed[variable]) continue;
    if (total.gain - cost > min_log_mass_ratio && total.information - entropy > min_redundancy)
      core = {variable_count, total.deficit};
    is_removed[variable] = true;
    --variable_count;
    cost -= costs[variable];
    entropy -= std::min(costs[variable], std::log(graph.cardinalities[variable]));
    for (const std::uint32_t factor : incidence[variable]) {
      const CheckEffect check = std::exchange(checks[factor], {});
      if (check.gain == 0) continue;
      total.add(check, -1);
      for (const std::uint32_t other : graph.factors[factor].scope)
        queue.emplace(-(surpluses[other] -= check.gain), other);
    }
  }
  return core;
}

}  // namespace

// The hidden state may be a draw from the fields, as a codeword is from a channel's output, or unrelated to
// them.
std::optional<ParityCore> find_parity_core(const FactorGraph& graph) {
  if (std::ranges::none_of(graph.factors, [](const Factor& factor) { return factor.scope.size() > 2; }))
    return std::nullopt;
  const FactorGraph merged{graph.cardinalities, merge_factors(graph)};
  std::vector<ArrayXd> fields;
  fields.reserve(graph.cardinalities.size());
  for (const std::uint32_t cardinality : graph.cardinalities) fields.emplace_back(ArrayXd::Zero(cardinality));
  std::vector<CheckEffect> checks;
  checks.reserve(merged.factors.size());
  for (const Factor& factor : merged.factors) checks.push_back(analyse_table(factor, fields));

  ArrayXd entropies(fields.size());
  ArrayXd cross_entropies(fields.size());
  ArrayXd biases(fields.size());
  for (const auto& [variable, field] : std::views::enumerate(fields)) {
    field -= field.maxCoeff();
    const ArrayXd costs = std::log(field.exp().sum()) - field;
    entropies[variable] = ((-costs).exp() * costs).sum();
    cross_entropies[variable] = std::min(costs.mean(), 1e6);
    const auto cardinality = static_cast<double>(field.size());
    biases[variable] = std::sqrt(std::abs(cardinality * (-2 * costs).exp().sum() - 1) / (cardinality - 1));
  }
  return peel_variables(merged, drop_visible_checks(merged, checks, biases), entropies).or_else([&] {
    return peel_variables(merged, checks, cross_entropies);
  });
}

}  // namespace manychain
