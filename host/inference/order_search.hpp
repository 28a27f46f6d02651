// The search for elimination orders. It depends only on the graph, and not on a seed or a clock.
#pragma once

#include "host/core/monitor.hpp"
#include "host/inference/elimination_tree.hpp"

namespace manychain {

inline constexpr double max_planned_entry_count = 0x1p62;

// The tree with the fewest entries, of sweeps and randomised greedy orders. Returns nullopt if each has over
// max_planned_entry_count, or if the graph is so dense that any order has a table of over 2^33 entries.
std::optional<EliminationTree> find_elimination_tree(const PrunedGraph& graph, const Monitor& monitor);

// Trees that each condition on a cutset, so that no table has more than `max_table_size` entries. Every
// variable with several values is in some tree. `max_table_size` must be at least the largest cardinality.
std::vector<EliminationTree> find_blocks(const PrunedGraph& graph, double max_table_size,
                                         const Monitor& monitor);

}  // namespace manychain
