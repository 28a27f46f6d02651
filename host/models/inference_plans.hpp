// A discrete model's pruned graph and its elimination trees, each computed on first use.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "host/inference/order_search.hpp"

namespace manychain {

// Thread-safe. Results stay valid as long as this object.
class InferencePlans {
 public:
  // With `is_too_wide`, no tree is sought. `make_graph` may throw InputError.
  explicit InferencePlans(std::function<PrunedGraph()> make_graph, bool is_too_wide = false)
      : make_graph_(std::move(make_graph)), is_too_wide_(is_too_wide) {}

  const PrunedGraph& get_graph() const;

  // Null if some table would have more than 2^33 entries.
  const EliminationTree* find_tree(const Monitor& monitor) const;

  // Throws InputError unless there is a tree for which `estimate_bytes` is at most `max_bytes`. The message
  // has the size, and ends with `remedy`.
  const EliminationTree& require_tree(double (*estimate_bytes)(const EliminationTree&), double max_bytes,
                                      const std::string& remedy, const Monitor& monitor) const;

  const std::vector<EliminationTree>& find_blocks(std::uint32_t max_table_size, const Monitor& monitor) const;

 private:
  std::function<PrunedGraph()> make_graph_;
  bool is_too_wide_;
  mutable std::recursive_mutex mutex_;
  mutable std::optional<PrunedGraph> graph_;
  mutable std::optional<std::optional<EliminationTree>> tree_;
  mutable std::map<std::uint32_t, std::vector<EliminationTree>> blocks_;
};

// In bytes, from a limit in MB. The default is half of the memory that the process may use.
double get_tree_memory_limit(std::optional<double> megabytes);

// Such as "520 MB (1.2e+08 table entries, 2.1e+06 in the largest table)".
std::string describe_tree(const EliminationTree& tree, double bytes);

}  // namespace manychain
