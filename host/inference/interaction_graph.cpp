#include "host/inference/interaction_graph.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace manychain {

InteractionGraph::InteractionGraph(const PrunedGraph& graph) : graph_(graph) {
  const std::size_t variable_count = graph.cardinalities.size();
  const auto incidence = Incidence::group_by_row(variable_count, [&](const auto& add) {
    for (std::uint32_t factor = 0; factor < graph.scopes.size(); ++factor) {
      for (const std::uint32_t variable : graph.scopes[factor]) add(variable, factor);
    }
  });
  std::vector<std::uint32_t> last_listing(variable_count, ~0U);
  for (std::uint32_t variable = 0; variable < variable_count; ++variable) {
    last_listing[variable] = variable;
    for (const std::uint32_t factor : incidence[variable]) {
      for (const std::uint32_t other : graph.scopes[factor]) {
        if (std::exchange(last_listing[other], variable) != variable) neighbours_.items.push_back(other);
      }
    }
    neighbours_.close_row();
  }
}

std::vector<std::uint32_t> InteractionGraph::list_variables() const {
  std::vector<std::uint32_t> variables;
  for (std::uint32_t variable = 0; variable < neighbours_.size(); ++variable) {
    if (graph_.cardinalities[variable] > 1) variables.push_back(variable);
  }
  return variables;
}

std::vector<char> InteractionGraph::mark_variables(const std::vector<std::uint32_t>& variables) const {
  std::vector<char> marks(neighbours_.size());
  for (const std::uint32_t variable : variables) marks[variable] = 1;
  return marks;
}

EliminationOrder InteractionGraph::peel(std::vector<std::uint32_t>& variables, std::uint32_t max_degree,
                                        double max_table_size) const {
  std::vector<char> is_present = mark_variables(variables);
  std::vector<std::uint32_t> degrees(neighbours_.size());
  std::vector<std::uint32_t> pending;
  for (const std::uint32_t variable : variables) {
    for (const std::uint32_t neighbour : neighbours_[variable]) degrees[variable] += is_present[neighbour];
  }
  EliminationOrder order;
  // A scan that returns only to variables that it has passed stays near index order, which suits the caches.
  for (const std::uint32_t scanned : std::views::reverse(variables)) {
    if (degrees[scanned] <= max_degree) pending.push_back(scanned);
    while (!pending.empty()) {
      const std::uint32_t variable = pending.back();
      pending.pop_back();
      if (is_present[variable] == 0) continue;
      double table_size = graph_.cardinalities[variable];
      for (const std::uint32_t neighbour : neighbours_[variable])
        table_size *= is_present[neighbour] != 0 ? graph_.cardinalities[neighbour] : 1;
      if (table_size > max_table_size) continue;
      is_present[variable] = 0;
      order.push_back(variable);
      for (const std::uint32_t neighbour : neighbours_[variable]) {
        if (is_present[neighbour] != 0 && --degrees[neighbour] <= max_degree && neighbour > scanned)
          pending.push_back(neighbour);
      }
    }
  }
  std::erase_if(variables, [&](std::uint32_t variable) { return is_present[variable] == 0; });
  return order;
}

EliminationOrder InteractionGraph::sort_breadth_first(const std::vector<std::uint32_t>& variables) const {
  std::vector<char> is_unvisited = mark_variables(variables);
  EliminationOrder order;
  for (std::uint32_t start : variables) {
    if (is_unvisited[start] == 0) continue;
    const std::size_t first = order.size();
    // Each search starts where the one before it ended.
    for (int search = 0; search < 3; ++search) {
      for (; order.size() > first; order.pop_back()) is_unvisited[order.back()] = 1;
      order.push_back(start);
      is_unvisited[start] = 0;
      for (std::size_t next = first; next < order.size(); ++next) {
        for (const std::uint32_t neighbour : neighbours_[order[next]]) {
          if (std::exchange(is_unvisited[neighbour], 0) != 0) order.push_back(neighbour);
        }
      }
      start = order.back();
    }
  }
  return order;
}

}  // namespace manychain
