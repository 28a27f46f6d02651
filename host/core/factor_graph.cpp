#include "host/core/factor_graph.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "manychain/errors.hpp"

namespace manychain {

double FactorGraph::log_weight(const Factor& factor, const Assignment& values) const {
  std::size_t entry = 0;
  for (const std::uint32_t variable : factor.scope)
    entry = entry * cardinalities[variable] + values[variable];
  return factor.log_weights[entry];
}

double FactorGraph::log_density(const Assignment& values) const {
  long double total = 0;
  for (const Factor& factor : factors) total += log_weight(factor, values);
  return static_cast<double>(total);
}

Incidence FactorGraph::compute_incidence() const {
  return Incidence::group_by_row(cardinalities.size(), [&](const auto& add) {
    for (std::uint32_t index = 0; index < factors.size(); ++index) {
      for (const std::uint32_t variable : factors[index].scope) add(variable, index);
    }
  });
}

std::uint32_t narrow_table_offset(std::size_t offset) {
  if (offset > std::numeric_limits<std::int32_t>::max())
    throw InputError(
        "the tables, counted once for each of their variables, are past the limit of 2^31 entries");
  return static_cast<std::uint32_t>(offset);
}

void restore_ties(std::span<double> log_weights) {
  constexpr double tolerance = 1e-11;
  constexpr std::size_t max_cardinality = 256;  // the search is quadratic
  for (std::size_t i = 1; i < log_weights.size() && log_weights.size() <= max_cardinality; ++i) {
    for (const double earlier : log_weights.first(i)) {
      if (std::abs(log_weights[i] - earlier) < tolerance) log_weights[i] = earlier;
    }
  }
}

std::vector<std::uint32_t> colour_greedily(const FactorGraph& graph) {
  const Incidence incident = graph.compute_incidence();
  const std::size_t variable_count = graph.cardinalities.size();
  std::vector<std::uint32_t> colours(variable_count);
  std::vector<std::size_t> forbidden_for(
      variable_count + 1,
      variable_count);  // the last variable that could not take each colour
  for (std::size_t variable = 0; variable < variable_count; ++variable) {
    for (const std::uint32_t factor : incident[variable]) {
      for (const std::uint32_t other : graph.factors[factor].scope) {
        if (other < variable) forbidden_for[colours[other]] = variable;
      }
    }
    while (forbidden_for[colours[variable]] == variable) ++colours[variable];
  }
  return colours;
}

bool has_joint_constraint(const FactorGraph& graph, const Factor& factor) {
  std::vector<std::set<std::uint32_t>> supported_values(factor.scope.size());
  double positive_entry_count = 0;
  for (std::size_t entry = 0; entry < factor.log_weights.size(); ++entry) {
    if (std::isinf(factor.log_weights[entry])) continue;
    ++positive_entry_count;
    for (std::size_t i = factor.scope.size(), rest = entry; i-- > 0;
         rest /= graph.cardinalities[factor.scope[i]]) {
      supported_values[i].insert(rest % graph.cardinalities[factor.scope[i]]);
    }
  }
  double combination_count = 1;
  for (const auto& values : supported_values) combination_count *= static_cast<double>(values.size());
  return positive_entry_count < combination_count;
}

FreeGraph condition(FactorGraph graph, const Evidence& evidence) {
  FreeGraph result{{}, evidence};
  Assignment values(graph.cardinalities.size());
  std::vector<std::uint32_t> free_indices(values.size());
  for (std::uint32_t variable = 0; variable < values.size(); ++variable) {
    if (graph.cardinalities[variable] == 1) result.fixed.emplace(variable, 0);
    if (result.fixed.contains(variable)) {
      values[variable] = result.fixed[variable];
    } else {
      free_indices[variable] = static_cast<std::uint32_t>(result.graph.cardinalities.size());
      result.graph.cardinalities.push_back(graph.cardinalities[variable]);
    }
  }
  const auto is_fixed = [&](std::uint32_t variable) { return result.fixed.contains(variable); };
  for (Factor& factor : graph.factors) {
    if (std::ranges::any_of(factor.scope, is_fixed)) {
      Factor sliced{factor.scope, {}};
      std::erase_if(sliced.scope, is_fixed);
      graph.for_each_state(sliced.scope, values,
                           [&] { sliced.log_weights.push_back(graph.log_weight(factor, values)); });
      factor = std::move(sliced);
    }
    for (std::uint32_t& variable : factor.scope) variable = free_indices[variable];
  }
  result.graph.factors = std::move(graph.factors);
  return result;
}

}  // namespace manychain
