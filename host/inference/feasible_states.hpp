// Random states of positive density, for factor graphs with zeros in their tables.
#pragma once

#include <functional>
#include <optional>

#include "host/core/factor_graph.hpp"
#include "host/core/random_source.hpp"

namespace manychain {

// Visits the factors in order from a random one, and assigns each its largest entry that is consistent with
// the values so far. This often finds a narrow mode that chains from random states would miss.
Assignment find_greedy_state(const FactorGraph& graph, RandomSource& random);

// Backtracking search that keeps every factor arc consistent, with restarts in a new random order.
// Unconstrained variables are drawn uniformly.
class FeasibleStates {
 public:
  explicit FeasibleStates(const FactorGraph& graph);

  // Returns nullopt if no state is feasible. `on_restart` may throw to abort the search. The values in
  // `preferred`, if any, are tried first.
  std::optional<Assignment> draw(RandomSource& random, const std::function<void()>& on_restart,
                                 const Assignment& preferred = {});

  // False for a value that arc consistency excludes from every state of positive density.
  bool allows(std::uint32_t variable, std::uint32_t value) const {
    return allowed_[value_offsets_[variable] + value] != 0;
  }
  bool may_be_feasible() const { return may_be_feasible_; }

 private:
  enum class Search { found, infeasible, aborted };

  struct Removal {
    std::uint32_t variable;
    std::uint32_t value;
  };

  struct Decision {
    std::size_t position;
    std::size_t removal_count;
    std::uint32_t value;
  };

  Search search(const std::vector<std::uint32_t>& order, std::size_t max_failure_count,
                const Assignment& preferred, RandomSource& random);
  std::vector<std::uint32_t> make_variable_order(RandomSource& random) const;
  std::uint32_t select_value(std::uint32_t variable, const Assignment& preferred, RandomSource& random) const;
  void remove(std::uint32_t variable, std::uint32_t value);
  void restore(std::size_t removal_count);
  bool propagate();
  bool revise(const Factor& factor);

  const FactorGraph& graph_;
  std::vector<std::vector<std::uint32_t>> constraints_;  // for each variable, its factors that have a zero
  std::vector<std::size_t> value_offsets_;
  std::vector<char> allowed_;
  std::vector<char> supported_;
  std::vector<std::uint32_t> remaining_;
  std::vector<Removal> removals_;
  std::vector<std::uint32_t> pending_;
  std::vector<char> is_pending_;
  std::vector<std::uint32_t> conflicts_;
  Assignment scratch_;
  bool may_be_feasible_ = true;
};

}  // namespace manychain
