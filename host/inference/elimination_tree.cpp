#include "host/inference/elimination_tree.hpp"

#include <algorithm>
#include <utility>

namespace manychain {

std::optional<EliminationTree> build_elimination_tree(const PrunedGraph& graph, EliminationOrder order,
                                                      double max_entry_count) {
  constexpr std::uint32_t none = EliminationTree::no_clique;
  EliminationTree tree{std::move(order), std::vector(graph.cardinalities.size(), none)};
  for (std::uint32_t clique = 0; clique < tree.size(); ++clique)
    tree.cliques[tree.variables[clique]] = clique;
  const auto get_clique = [&](std::uint32_t variable) { return tree.cliques[variable]; };
  tree.factors = RaggedArray<std::uint32_t>::group_by_row(tree.size(), [&](const auto& add) {
    for (std::uint32_t factor = 0; factor < graph.scopes.size(); ++factor) {
      const std::uint32_t clique = get_clique(std::ranges::min(graph.scopes[factor], {}, get_clique));
      if (clique != none) add(clique, factor);
    }
  });

  std::vector<std::uint32_t> last_child(tree.size(), none);
  std::vector<std::uint32_t> previous_sibling(tree.size());
  std::vector<std::uint32_t> last_listing(tree.cliques.size(), none);  // the last clique with each variable
  std::vector<std::uint32_t> separator;
  for (std::uint32_t clique = 0; clique < tree.size(); ++clique) {
    separator.clear();
    last_listing[tree.variables[clique]] = clique;
    const auto add_scope = [&](Scope scope) {
      for (const std::uint32_t variable : scope) {
        if (get_clique(variable) != none && std::exchange(last_listing[variable], clique) != clique)
          separator.push_back(variable);
      }
    };
    for (const std::uint32_t factor : tree.factors[clique]) add_scope(graph.scopes[factor]);
    for (std::uint32_t child = last_child[clique]; child != none; child = previous_sibling[child]) {
      add_scope(tree.separators[child]);
      tree.children.items.push_back(child);
    }
    tree.children.close_row();

    const double row_count = graph.count_states(separator);
    const double table_size = row_count * graph.cardinalities[tree.variables[clique]];
    tree.row_count += row_count;
    tree.entry_count += table_size;
    tree.max_table_size = std::max(tree.max_table_size, table_size);
    if (tree.entry_count > max_entry_count) return std::nullopt;
    std::ranges::sort(separator, {}, get_clique);
    tree.separators.add_row(separator);
    if (!separator.empty())
      previous_sibling[clique] = std::exchange(last_child[get_clique(separator.front())], clique);
  }
  return tree;
}

}  // namespace manychain
