#include "host/models/inference_plans.hpp"

#include <fmt/format.h>

#include "host/runtime/discovery.hpp"

namespace manychain {
namespace {

std::string format_memory(double bytes) {
  return bytes < 0.9995e9 ? fmt::format("{:.3g} MB", bytes / 1e6) : fmt::format("{:.3g} GB", bytes / 1e9);
}

}  // namespace

const PrunedGraph& InferencePlans::get_graph() const {
  const std::scoped_lock lock(mutex_);
  if (!graph_) graph_ = make_graph_();
  return *graph_;
}

const EliminationTree* InferencePlans::find_tree(const Monitor& monitor) const {
  if (is_too_wide_) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (!tree_) tree_ = find_elimination_tree(get_graph(), monitor);
  const std::optional<EliminationTree>& tree = *tree_;
  return tree ? &*tree : nullptr;
}

const EliminationTree& InferencePlans::require_tree(double (*estimate_bytes)(const EliminationTree&),
                                                    double max_bytes, const std::string& remedy,
                                                    const Monitor& monitor) const {
  const EliminationTree* const tree = find_tree(monitor);
  if (tree == nullptr)
    throw InputError("the graph is too wide for a junction tree, which needs a table of over 2^33 entries; " +
                     remedy);
  if (estimate_bytes(*tree) <= max_bytes) return *tree;
  throw InputError(fmt::format("the junction tree needs {}, and the memory limit is {}; {}",
                               describe_tree(*tree, estimate_bytes(*tree)), format_memory(max_bytes),
                               remedy));
}

const std::vector<EliminationTree>& InferencePlans::find_blocks(std::uint32_t max_table_size,
                                                                const Monitor& monitor) const {
  const std::scoped_lock lock(mutex_);
  if (!blocks_.contains(max_table_size))
    blocks_.emplace(max_table_size, manychain::find_blocks(get_graph(), max_table_size, monitor));
  return blocks_.at(max_table_size);
}

double get_tree_memory_limit(std::optional<double> megabytes) {
  return megabytes ? 1e6 * *megabytes : static_cast<double>(get_host_memory_bytes()) / 2;
}

std::string describe_tree(const EliminationTree& tree, double bytes) {
  return fmt::format("{} ({:.3g} table entries, {:.3g} in the largest table)", format_memory(bytes),
                     tree.entry_count, tree.max_table_size);
}

}  // namespace manychain
