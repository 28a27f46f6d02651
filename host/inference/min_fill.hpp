// Greedy elimination by weighted fill-in, with incrementally updated scores.
#pragma once

#include <functional>
#include <queue>
#include <unordered_set>

#include "host/core/monitor.hpp"
#include "host/inference/interaction_graph.hpp"

namespace manychain {

// An object runs once. Copying an unused one is cheaper than constructing another.
class MinFill {
 public:
  // Chooses one of several variables.
  using VariableChoice = std::function<std::uint32_t(std::span<const std::uint32_t>)>;

  struct Request {
    std::vector<float> score_factors{};  // for each variable of the graph; empty for all 1
    double size_weight = 0;              // of a table's log size in the score; 0 uses it only for ties
    double max_table_size = infinity;

    // If no variable fits, this selects one to condition on, from the smallest table. Without it, the
    // elimination fails.
    VariableChoice choose_conditioned{};
  };

  MinFill(const InteractionGraph& graph, const std::vector<std::uint32_t>& variables, const Monitor& monitor);

  // Appends to `order`. Returns false if it fails.
  bool eliminate_all(const Request& request, const Monitor& monitor, EliminationOrder& order);

  // Removes a variable, as conditioning on it does.
  void remove_variable(std::uint32_t variable) { remove(vertex_by_variable_[variable]); }

  // The log of the joint states of a variable's present neighbours.
  double get_log_degree(std::uint32_t variable) const {
    return vertices_[vertex_by_variable_[variable]].neighbour_weight;
  }

  // The adjacency tests so far.
  double get_work() const { return static_cast<double>(test_count_); }

 private:
  struct Vertex {
    std::uint32_t variable;
    double weight;  // the log of its cardinality, rounded so that sums are exact
    double neighbour_weight = 0;
    double fill = 0;  // the sum over non-adjacent pairs of neighbours of their weights' product
    std::vector<std::uint32_t> neighbours{};  // may include removed ones
    std::uint32_t version = 0;
    bool is_removed = false;
    bool is_changed = false;
  };

  struct Candidate {
    double score;
    std::uint32_t vertex;
    std::uint32_t version;

    auto operator<=>(const Candidate&) const = default;
  };

  bool has_edge(std::uint32_t first, std::uint32_t second);
  void add_edge(std::uint32_t first, std::uint32_t second);
  void remove(std::uint32_t vertex);
  void mark_changed(std::uint32_t vertex);
  const std::vector<std::uint32_t>& get_neighbours(std::uint32_t vertex);
  void enqueue_changed(const Request& request);

  std::vector<std::uint32_t> vertex_by_variable_;
  std::vector<Vertex> vertices_;
  std::vector<bool> edge_matrix_;               // for a small graph
  std::unordered_set<std::uint64_t> edge_set_;  // for a large one
  std::vector<std::uint32_t> changed_;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue_;
  std::size_t test_count_ = 0;
};

}  // namespace manychain
