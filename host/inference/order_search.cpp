#include "host/inference/order_search.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/random_source.hpp"
#include "host/inference/min_fill.hpp"

namespace manychain {
namespace {

// Restarts continue until their adjacency tests have taken about a third of the time of the inference.
constexpr double tests_per_entry = 0.25;
constexpr double max_test_count = 1e8;
constexpr double tests_per_vertex = 150;         // for copies and the queue
constexpr double hopeless_entry_count = 0x1p42;  // no restart brings such a tree within memory
constexpr double max_hopeless_test_count = 3e6;

// In a large graph, a greedy order ends at a table of 2^33 entries. Its full size would take seconds to find.
constexpr std::size_t max_fully_ordered_variable_count = 5000;
constexpr double max_feasible_table_size = 0x1p33;

constexpr std::size_t min_block_count = 8;
constexpr std::size_t max_constraint_block_count = 64;
constexpr double repeated_cut_factor = 0.6;  // on a variable's score, for each earlier cutset that has it
constexpr std::size_t max_refined_variable_count = 5000;

std::vector<float> draw_score_factors(std::size_t count, double spread, RandomSource& random) {
  std::vector<float> factors(count);
  for (float& factor : factors) factor = static_cast<float>(1 + spread * random.uniform());
  return factors;
}

// Removes the variables of the dense core from `variables`, and returns them.
std::vector<std::uint32_t> extract_dense_core(const InteractionGraph& graph,
                                              std::vector<std::uint32_t>& variables) {
  std::vector<std::uint32_t> dense = variables;
  graph.peel(dense, InteractionGraph::max_sparse_degree, infinity);
  std::erase_if(variables,
                [&](std::uint32_t variable) { return std::ranges::binary_search(dense, variable); });
  return dense;
}

class BlockSearch {
 public:
  BlockSearch(const PrunedGraph& graph, double max_table_size, const Monitor& monitor)
      : graph_(graph),
        max_table_size_(max_table_size),
        monitor_(monitor),
        sparse_(graph_.list_variables()),
        leaves_(graph_.peel(sparse_, 1, max_table_size)),
        dense_(extract_dense_core(graph_, sparse_)),
        cut_counts_(graph.cardinalities.size()),
        priorities_(graph.cardinalities.size()) {}

  std::vector<EliminationTree> run() {
    const std::vector<std::uint32_t> variables = graph_.list_variables();
    do {
      for (const std::uint32_t variable : variables) priorities_[variable] = is_uncovered(variable) ? 1 : 0;
      add_block(variables);
      if (blocks_.back().size() == variables.size()) return std::move(blocks_);
    } while (blocks_.size() < min_block_count ||
             std::ranges::any_of(variables, std::bind_front(&BlockSearch::is_uncovered, this)));
    cover_constraints(variables);
    return std::move(blocks_);
  }

 private:
  bool is_uncovered(std::uint32_t variable) const { return cut_counts_[variable] == blocks_.size(); }

  void add_block(const std::vector<std::uint32_t>& variables) {
    EliminationTree tree = build_elimination_tree(graph_.get_factors(), find_order(), infinity).value();
    for (const std::uint32_t variable : variables)
      cut_counts_[variable] += tree.cliques[variable] == EliminationTree::no_clique ? 1 : 0;
    blocks_.push_back(std::move(tree));
  }

  // The variables of a table with zeros may have to change together, so some block must have all of them.
  void cover_constraints(const std::vector<std::uint32_t>& variables) {
    const PrunedGraph& graph = graph_.get_factors();
    std::vector<Scope> constraints;
    for (std::size_t factor = 0; factor < graph.scopes.size(); ++factor) {
      if (std::isinf(std::ranges::min(graph.log_weights[factor])) &&
          graph.count_states(graph.scopes[factor]) <= max_table_size_)
        constraints.push_back(graph.scopes[factor]);
    }
    const std::size_t max_block_count = blocks_.size() + max_constraint_block_count;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const auto is_free = [&](std::uint32_t variable) {
        return blocks_[block].cliques[variable] != EliminationTree::no_clique;
      };
      std::erase_if(constraints, [&](Scope scope) { return std::ranges::all_of(scope, is_free); });
      if (block + 1 < blocks_.size() || constraints.empty() || blocks_.size() == max_block_count) continue;
      std::ranges::fill(priorities_, 0);
      for (std::uint32_t index = 0; index < constraints.size(); ++index) {
        for (const std::uint32_t variable : constraints[index]) priorities_[variable] = index + 1;
      }
      add_block(variables);
    }
  }

  // A subset of the dense core that is sparse, by priority and then with the most often conditioned variables
  // first.
  std::vector<std::uint32_t> select_from_dense_core() {
    for (std::size_t i = 1; i < dense_.size(); ++i) std::swap(dense_[i], dense_[random_.below(i + 1)]);
    std::ranges::stable_sort(dense_, std::greater(), [&](std::uint32_t variable) {
      return std::pair(priorities_[variable], cut_counts_[variable]);
    });
    std::vector<std::uint32_t> selected;
    std::vector<double> row_counts(cut_counts_.size(), 1);
    const std::vector<std::uint32_t>& cardinalities = graph_.get_factors().cardinalities;
    for (const std::uint32_t variable : dense_) {
      if (row_counts[variable] * cardinalities[variable] > max_table_size_) continue;
      selected.push_back(variable);
      for (const std::uint32_t neighbour : graph_.get_neighbours(variable))
        row_counts[neighbour] *= cardinalities[variable];
    }
    return selected;
  }

  // The tables before a cut were sized with its variable in them. So each pass keeps only its first cuts, and
  // the next starts without those variables.
  EliminationOrder find_order() {
    std::vector<std::uint32_t> variables = sparse_;
    variables.append_range(select_from_dense_core());
    MinFill initial(graph_, variables, monitor_);
    const std::vector<float> cut_factors = draw_score_factors(cut_counts_.size(), 0.6, random_);
    MinFill::Request request{draw_score_factors(cut_counts_.size(), 0.15, random_), 0, max_table_size_};
    for (;;) {
      MinFill pass = initial;
      std::vector<std::uint32_t> cuts;
      request.choose_conditioned = [&](std::span<const std::uint32_t> candidates) {
        // A variable of the highest priority is cut only beside others of it, so each block makes progress.
        return cuts.emplace_back(std::ranges::max(candidates, {}, [&](std::uint32_t variable) {
          return std::pair(~priorities_[variable], pass.get_log_degree(variable) * cut_factors[variable] *
                                                       std::pow(repeated_cut_factor, cut_counts_[variable]));
        }));
      };
      EliminationOrder order = leaves_;
      pass.eliminate_all(request, monitor_, order);
      if (cuts.size() <= 1 || variables.size() > max_refined_variable_count) return order;
      for (const std::uint32_t variable : std::span(cuts).first((cuts.size() + 2) / 3))
        initial.remove_variable(variable);
      monitor_.check();
    }
  }

  InteractionGraph graph_;
  double max_table_size_;
  const Monitor& monitor_;
  std::vector<std::uint32_t> sparse_;
  EliminationOrder leaves_;
  std::vector<std::uint32_t> dense_;
  std::vector<std::uint32_t> cut_counts_;
  std::vector<std::uint32_t> priorities_;  // to be in the next block
  std::vector<EliminationTree> blocks_;
  RandomSource random_{0, 0};
};

}  // namespace

std::optional<EliminationTree> find_elimination_tree(const PrunedGraph& graph, const Monitor& monitor) {
  const InteractionGraph interactions(graph);
  std::vector<std::uint32_t> core = interactions.list_variables();
  const EliminationOrder leaves = interactions.peel(core, 1, infinity);
  if (!core.empty() && !extract_dense_core(interactions, core).empty()) return std::nullopt;

  std::optional<EliminationTree> best;
  const auto get_entry_count = [&] { return best ? best->entry_count : max_planned_entry_count; };
  const auto try_order = [&](const EliminationOrder& core_order) {
    EliminationOrder order = leaves;
    order.append_range(core_order);
    if (auto tree = build_elimination_tree(graph, std::move(order), get_entry_count()))
      best = std::move(tree);
    monitor.check();
  };
  try_order(core);
  if (core.empty()) return best;
  try_order(interactions.sort_breadth_first(core));

  const MinFill initial(interactions, core, monitor);
  RandomSource random(0, 0);
  double test_count = 0;
  for (int restart = 0; test_count < std::min(tests_per_entry * get_entry_count(), max_test_count) &&
                        (test_count < max_hopeless_test_count || get_entry_count() < hopeless_entry_count);
       ++restart) {
    MinFill::Request request{.size_weight = restart % 3 == 1 ? 2.0 : 0, .max_table_size = get_entry_count()};
    if (core.size() > max_fully_ordered_variable_count)
      request.max_table_size = std::min(request.max_table_size, max_feasible_table_size);
    if (restart > 0)
      request.score_factors = draw_score_factors(graph.cardinalities.size(), random.uniform(), random);
    MinFill search = initial;
    if (EliminationOrder order; search.eliminate_all(request, monitor, order)) try_order(order);
    test_count += search.get_work() + tests_per_vertex * static_cast<double>(graph.cardinalities.size());
  }
  return best;
}

std::vector<EliminationTree> find_blocks(const PrunedGraph& graph, double max_table_size,
                                         const Monitor& monitor) {
  return BlockSearch(graph, max_table_size, monitor).run();
}

}  // namespace manychain
