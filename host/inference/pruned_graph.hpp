// A factor graph without the values that its zeros exclude.
#pragma once

#include <optional>

#include "host/core/factor_graph.hpp"

namespace manychain {

using Scope = std::span<const std::uint32_t>;

// The variables keep their indices. A value is replaced by its rank among the variable's remaining values,
// and a scope has only the variables that its table then depends on.
struct PrunedGraph {
  std::vector<std::uint32_t> cardinalities;
  RaggedArray<std::uint32_t> values;  // for each variable and rank; empty if it has lost no value
  RaggedArray<std::uint32_t> scopes;  // none is empty
  RaggedArray<double> log_weights;    // the last variable of a scope varies fastest
  double log_constant = 0;            // the sum of the factors that have become constant

  std::uint32_t get_value(std::uint32_t variable, std::uint32_t rank) const {
    return values[variable].empty() ? rank : values[variable][rank];
  }

  template <class Variables>
  double count_states(const Variables& scope) const {
    double state_count = 1;
    for (const std::uint32_t variable : scope) state_count *= cardinalities[variable];
    return state_count;
  }

  // Of a table on `scope`; 0 if `variable` is not in it.
  std::size_t get_stride(Scope scope, std::uint32_t variable) const;

  // For each state of `scope` in table order, its offset in a table on `table_scope`. Variables that are not
  // in `scope` are at rank 0.
  void list_offsets(Scope scope, Scope table_scope, std::vector<std::size_t>& offsets) const;

  // Whether a zero remains, which then constrains several variables jointly.
  bool has_zeros() const;
};

// Returns nullopt if arc consistency shows that every state has probability zero.
std::optional<PrunedGraph> prune(const FactorGraph& graph);

}  // namespace manychain
