// Sum-product and max-product on an elimination tree. Only the messages are stored, and never a clique's
// table.
#pragma once

#include <functional>
#include <memory>

#include "host/core/monitor.hpp"
#include "host/core/random_source.hpp"
#include "host/inference/clique_product.hpp"
#include "host/inference/elimination_tree.hpp"
#include "kernels/exec/workers.hpp"

namespace manychain {

// Results do not depend on the number of threads. The arguments must outlive this object.
class JunctionTree {
 public:
  struct Solution {
    RaggedArray<double> marginals;  // for each variable, by rank
    double mean_log_density = 0;
    Assignment mode;
  };

  // Receives the probabilities of the clique's variable, with a row for each state of its separator from
  // `first_row` on. It may be called on several threads at once.
  using ConditionalVisitor =
      std::function<void(std::size_t clique, std::size_t first_row, const CliqueProduct::Block&)>;

  // Passes the messages upwards. `tree` must have every variable with several values.
  JunctionTree(const PrunedGraph& graph, const EliminationTree& tree, kernels::Workers& workers,
               const Monitor& monitor);

  // An upper bound on the memory of an object, apart from what is linear in the graph's size.
  static double estimate_bytes(const EliminationTree& tree);

  // Minus infinity if every state has probability zero; no other method may then be called.
  double get_log_partition() const { return log_partition_; }

  void for_each_conditional(const ConditionalVisitor& visit);
  Assignment draw(RandomSource& random);

  // Overwrites the messages.
  Solution solve() &&;

 private:
  enum class Reduction : std::uint8_t { sum, max };

  void load_factors(Scale scale);
  void list_inputs(std::size_t clique);
  void select_clique(std::size_t clique);
  Eigen::Map<Eigen::ArrayXd> get_message(std::size_t clique) const;

  // Calls visit(part, block, cursor) for the selected clique. The blocks of one part are visited in order.
  template <class Visit>
  void for_each_block(Visit visit);

  // Returns false if an entry might underflow on the linear scale.
  bool pass_upward(Reduction reduction);
  void pass_downward(Solution& solution);

  // Sets each variable, from the roots down, to the rank that `choose` returns for its conditional weights.
  template <class Choose>
  Assignment trace_back(Choose choose);

  const PrunedGraph& graph_;
  const EliminationTree& tree_;
  kernels::Workers& workers_;
  const Monitor& monitor_;

  // Factors and messages are divided by their largest entry.
  Scale scale_ = Scale::linear;
  std::vector<double> factor_entries_;
  long double factor_log_scale_ = 0;
  std::vector<std::size_t> first_rows_;
  std::unique_ptr<double[]> messages_;  // NOLINT(*-c-arrays): a vector would initialize them
  std::vector<double> message_scales_;
  double log_partition_ = 0;

  std::vector<InputTable> inputs_;  // of the selected clique: its factors, and then its children's messages
  CliqueProduct product_;
  CliqueProduct::Cursor cursor_;
  double visited_entry_count_ = 0;  // in all passes
  double next_report_entry_count_ = 0;
};

}  // namespace manychain
