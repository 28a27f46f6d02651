#include "host/inference/pruned_graph.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/inference/feasible_states.hpp"

namespace manychain {
namespace {

// Removes each variable that the table is constant in.
void drop_unused_variables(const PrunedGraph& graph, std::vector<std::uint32_t>& scope,
                           std::vector<double>& table) {
  for (std::size_t i = scope.size(), stride = 1; i-- > 0;) {
    const std::size_t period = stride * graph.cardinalities[scope[i]];
    bool is_used = false;
    for (std::size_t entry = 0; entry < table.size() && !is_used; ++entry)
      is_used = entry % period >= stride && table[entry] != table[entry - stride];
    if (is_used) {
      stride = period;
      continue;
    }
    const std::size_t size = table.size() / graph.cardinalities[scope[i]];
    for (std::size_t entry = 0; entry < size; ++entry)
      table[entry] = table[entry / stride * period + entry % stride];
    table.resize(size);
    scope.erase(scope.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

}  // namespace

std::size_t PrunedGraph::get_stride(Scope scope, std::uint32_t variable) const {
  std::size_t stride = 1;
  for (const std::uint32_t other : std::views::reverse(scope)) {
    if (other == variable) return stride;
    stride *= cardinalities[other];
  }
  return 0;
}

void PrunedGraph::list_offsets(Scope scope, Scope table_scope, std::vector<std::size_t>& offsets) const {
  offsets.assign(1, 0);
  for (const std::uint32_t variable : std::views::reverse(scope)) {
    const std::size_t stride = get_stride(table_scope, variable);
    const std::size_t size = offsets.size();
    offsets.resize(size * cardinalities[variable]);
    for (std::size_t entry = size; entry < offsets.size(); ++entry)
      offsets[entry] = offsets[entry - size] + stride;
  }
}

bool PrunedGraph::has_zeros() const {
  return std::ranges::any_of(log_weights.items, [](double entry) { return std::isinf(entry); });
}

std::optional<PrunedGraph> prune(const FactorGraph& graph) {
  const FeasibleStates feasible(graph);
  if (!feasible.may_be_feasible()) return std::nullopt;
  PrunedGraph pruned;
  std::vector<std::uint32_t> values;
  for (std::uint32_t variable = 0; variable < graph.cardinalities.size(); ++variable) {
    values.clear();
    for (std::uint32_t value = 0; value < graph.cardinalities[variable]; ++value) {
      if (feasible.allows(variable, value)) values.push_back(value);
    }
    pruned.cardinalities.push_back(static_cast<std::uint32_t>(values.size()));
    if (values.size() == graph.cardinalities[variable]) values.clear();
    pruned.values.add_row(values);
  }

  Assignment state(graph.cardinalities.size());
  std::vector<std::uint32_t> scope;
  std::vector<double> table;
  long double log_constant = 0;
  for (const Factor& factor : graph.factors) {
    scope = factor.scope;
    table.clear();
    const auto is_allowed = [&](std::uint32_t variable) {
      return feasible.allows(variable, state[variable]);
    };
    auto entry = factor.log_weights.begin();
    graph.for_each_state(scope, state, [&] {
      if (std::ranges::all_of(scope, is_allowed)) table.push_back(*entry);
      ++entry;
    });
    drop_unused_variables(pruned, scope, table);
    if (scope.empty()) {
      log_constant += table.front();
      continue;
    }
    pruned.scopes.add_row(scope);
    pruned.log_weights.add_row(table);
  }
  pruned.log_constant = static_cast<double>(log_constant);
  return pruned;
}

}  // namespace manychain
