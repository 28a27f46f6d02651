// A discrete density as a product of factors.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "host/core/ragged_array.hpp"

namespace manychain {

inline constexpr std::uint32_t max_site_cardinality = 65536;

using Assignment = std::vector<std::uint32_t>;
using Evidence = std::map<std::uint32_t, std::uint32_t>;

struct Factor {
  std::vector<std::uint32_t> scope;
  std::vector<double> log_weights;  // the last variable of the scope varies fastest
};

// For each variable, the factors that contain it.
using Incidence = RaggedArray<std::uint32_t>;

struct FactorGraph {
  std::vector<std::uint32_t> cardinalities;
  std::vector<Factor> factors;

  double log_weight(const Factor& factor, const Assignment& values) const;
  double log_density(const Assignment& values) const;

  Incidence compute_incidence() const;

  // Calls visit() with `values` set to each state of `scope`, in table order.
  template <class Visit>
  void for_each_state(const std::vector<std::uint32_t>& scope, Assignment& values, Visit visit) const {
    for (const std::uint32_t variable : scope) values[variable] = 0;
    for (bool has_next = true; has_next;) {
      visit();
      has_next = false;
      for (auto variable = scope.rbegin(); variable != scope.rend() && !has_next; ++variable) {
        has_next = ++values[*variable] < cardinalities[*variable];
        if (!has_next) values[*variable] = 0;
      }
    }
  }
};

// Narrows `offset`, an index into a kernel's tables. Throws InputError if it exceeds 2^31 - 1.
std::uint32_t narrow_table_offset(std::size_t offset);

// Equalizes log weights that differ only by rounding, since ZDNAM breaks ties by index.
void restore_ties(std::span<double> log_weights);

// Assigns each variable, in order, the lowest colour that no earlier variable in any of its factors has.
std::vector<std::uint32_t> colour_greedily(const FactorGraph& graph);

// Whether the factor's zeros constrain variables jointly, beyond excluding values of single variables.
bool has_joint_constraint(const FactorGraph& graph, const Factor& factor);

// The graph of the variables that are unobserved and have cardinality above 1, renumbered in order.
struct FreeGraph {
  FactorGraph graph;
  Evidence fixed;  // the other variables, by original index
};

FreeGraph condition(FactorGraph graph, const Evidence& evidence);

}  // namespace manychain
