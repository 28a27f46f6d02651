// The structure of a junction tree, with one clique for each eliminated variable.
#pragma once

#include "host/inference/pruned_graph.hpp"

namespace manychain {

using EliminationOrder = std::vector<std::uint32_t>;

// Clique c has variables[c] and its separator. Its table has a row for each state of the separator. Children
// precede their parents. Variables that are not in the order are conditioned on.
struct EliminationTree {
  static constexpr std::uint32_t no_clique = ~0U;

  EliminationOrder variables;
  std::vector<std::uint32_t> cliques{};     // for each variable of the graph
  RaggedArray<std::uint32_t> separators{};  // in elimination order, so the first is the parent's variable
  RaggedArray<std::uint32_t> factors{};
  RaggedArray<std::uint32_t> children{};

  double entry_count = 0;  // of all tables
  double row_count = 0;
  double max_table_size = 1;

  std::size_t size() const { return variables.size(); }
};

// Returns nullopt as soon as the tables have more than `max_entry_count` entries in all.
std::optional<EliminationTree> build_elimination_tree(const PrunedGraph& graph, EliminationOrder order,
                                                      double max_entry_count);

}  // namespace manychain
