// The undirected graph that joins two variables if they share a factor.
#pragma once

#include "host/inference/elimination_tree.hpp"

namespace manychain {

class InteractionGraph {
 public:
  // No table can hold a variable with more neighbours than this.
  static constexpr std::uint32_t max_sparse_degree = 32;

  explicit InteractionGraph(const PrunedGraph& graph);

  const PrunedGraph& get_factors() const { return graph_; }
  Scope get_neighbours(std::uint32_t variable) const { return neighbours_[variable]; }

  // Those with several values.
  std::vector<std::uint32_t> list_variables() const;

  // Repeatedly removes from `variables` one that has at most `max_degree` neighbours among them, and at most
  // `max_table_size` joint states with those. Returns the removed ones in order.
  EliminationOrder peel(std::vector<std::uint32_t>& variables, std::uint32_t max_degree,
                        double max_table_size) const;

  // Breadth first within `variables`, from a peripheral one of each component. On a grid it sweeps the
  // diagonals, which gives a smaller width than a greedy order does.
  EliminationOrder sort_breadth_first(const std::vector<std::uint32_t>& variables) const;

 private:
  std::vector<char> mark_variables(const std::vector<std::uint32_t>& variables) const;

  const PrunedGraph& graph_;
  RaggedArray<std::uint32_t> neighbours_;
};

}  // namespace manychain
