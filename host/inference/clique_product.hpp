// The product of a clique's input tables, computed in blocks of rows that stay in cache.
#pragma once

#include <Eigen/Core>

#include "host/inference/pruned_graph.hpp"

namespace manychain {

// Whether tables hold weights or their logs.
enum class Scale : std::uint8_t { linear, log };

struct InputTable {
  Scope scope;
  double* entries;
  std::size_t size;
};

// A block has all states of the separator's last (inner) variables, for one state of its other (outer) ones.
// It is a matrix with a row for each inner state and a column for each value of the clique's variable.
class CliqueProduct {
 public:
  using Block = Eigen::Map<Eigen::ArrayXXd>;

  // One thread's memory.
  struct Cursor {
    std::vector<double> entries;
    std::vector<double> totals;        // for the caller, one for each row
    std::vector<std::size_t> offsets;  // of the block in each varying input
    std::size_t first_row = 0;
  };

  explicit CliqueProduct(const PrunedGraph& graph) : graph_(graph) {}

  // Each input has `variable`, and otherwise only variables of `separator`.
  void reset(std::uint32_t variable, Scope separator, std::span<const InputTable> inputs, Scale scale);

  std::size_t get_block_count() const { return block_count_; }

  // Equal ranges of blocks, whose number depends only on the tables' shapes.
  std::size_t get_part_count() const { return part_count_; }

  Block compute_block(std::size_t block, Cursor& cursor) const;

  // To sum a table on the clique down to the scope of each input: call begin_sums, then add_to_sums for every
  // block, with one thread for a part, and then end_sums, which returns the sums for the clique's variable.
  void begin_sums();
  void add_to_sums(std::size_t part, const Block& block, const Cursor& cursor);
  Eigen::Map<Eigen::ArrayXd> end_sums();
  std::span<const double> get_sums(std::size_t input) const {
    return std::span(sums_).subspan(first_sums_[input], inputs_[input].size);
  }

 private:
  enum class Layout : std::uint8_t { constant, contiguous, gathered };  // over a block's rows

  // An input with an outer variable.
  struct VaryingInput {
    std::size_t index;
    std::size_t value_stride;
    Layout layout;
    std::vector<std::size_t> inner_offsets;
    std::vector<std::size_t> outer_strides;
    bool is_shared;  // it has every variable that divides the parts, so they add to different entries
  };

  void order_outer_variables(Scope separator);
  bool is_varying(const InputTable& input) const;
  bool is_large(const InputTable& input) const;

  template <Scale TableScale>
  void multiply_inputs(Block& block, const Cursor& cursor) const;

  // Calls visit(entry of a block, entry of the input), for an input that does not vary.
  template <class Visit>
  void for_each_entry(const InputTable& input, Visit visit);

  const PrunedGraph& graph_;
  Scale scale_ = Scale::linear;
  std::uint32_t variable_ = 0;
  std::span<const InputTable> inputs_;
  Scope inner_;
  std::vector<std::uint32_t> outer_;  // the slowest first
  std::vector<std::size_t> row_strides_;
  std::size_t split_variable_count_ = 0;
  Eigen::Index block_row_count_ = 1;
  Eigen::Index cardinality_ = 1;
  std::size_t block_count_ = 1;
  std::size_t part_count_ = 1;

  std::vector<VaryingInput> varying_;
  std::vector<long double> exact_base_;  // a variable of high degree has many inputs
  std::vector<double> base_;             // the product of the other inputs, as a block
  std::vector<std::size_t> offsets_;
  std::vector<std::size_t> first_sums_;
  std::vector<double> sums_;  // a block for each part, the variable's sums, and then those of each input
};

}  // namespace manychain
