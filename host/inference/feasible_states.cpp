#include "host/inference/feasible_states.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace manychain {

Assignment find_greedy_state(const FactorGraph& graph, RandomSource& random) {
  Assignment values(graph.cardinalities.size());
  std::vector<bool> is_set(values.size());
  const std::size_t first = random.below(graph.factors.size());
  for (std::size_t offset = 0; offset < graph.factors.size(); ++offset) {
    const Factor& factor = graph.factors[(first + offset) % graph.factors.size()];
    std::vector<std::uint32_t> unassigned = factor.scope;
    std::erase_if(unassigned, [&](std::uint32_t variable) { return is_set[variable]; });
    Assignment best(unassigned.size());
    double max_log_weight = -std::numeric_limits<double>::infinity();
    graph.for_each_state(unassigned, values, [&] {
      const double log_weight = graph.log_weight(factor, values);
      if (log_weight <= max_log_weight) return;
      max_log_weight = log_weight;
      std::ranges::transform(unassigned, best.begin(),
                             [&](std::uint32_t variable) { return values[variable]; });
    });
    for (std::size_t i = 0; i < unassigned.size(); ++i) {
      values[unassigned[i]] = best[i];
      is_set[unassigned[i]] = true;
    }
  }
  return values;
}

FeasibleStates::FeasibleStates(const FactorGraph& graph)
    : graph_(graph),
      constraints_(graph.cardinalities.size()),
      remaining_(graph.cardinalities),
      is_pending_(graph.factors.size()),
      conflicts_(graph.cardinalities.size()),
      scratch_(graph.cardinalities.size()) {
  for (const std::uint32_t cardinality : graph.cardinalities) {
    value_offsets_.push_back(allowed_.size());
    allowed_.resize(allowed_.size() + cardinality, 1);
  }
  supported_.resize(allowed_.size());
  for (std::uint32_t index = 0; index < graph.factors.size(); ++index) {
    const Factor& factor = graph.factors[index];
    if (std::ranges::none_of(factor.log_weights, [](double entry) { return std::isinf(entry); })) continue;
    for (const std::uint32_t variable : factor.scope) constraints_[variable].push_back(index);
    pending_.push_back(index);
    is_pending_[index] = 1;
  }
  may_be_feasible_ = propagate();
  removals_.clear();
}

std::optional<Assignment> FeasibleStates::draw(RandomSource& random, const std::function<void()>& on_restart,
                                               const Assignment& preferred) {
  std::ranges::fill(conflicts_, 0);
  for (std::size_t max_failure_count = 64 + remaining_.size() / 8; may_be_feasible_;
       max_failure_count += max_failure_count / 2) {
    const Search outcome = search(make_variable_order(random), max_failure_count, preferred, random);
    Assignment values(remaining_.size());
    for (std::uint32_t variable = 0; outcome == Search::found && variable < values.size(); ++variable) {
      values[variable] = select_value(variable, preferred, random);
    }
    restore(0);
    if (outcome == Search::found) return values;
    may_be_feasible_ = outcome != Search::infeasible;
    if (may_be_feasible_) on_restart();
  }
  return std::nullopt;
}

// Returns the constrained variables in descending order of conflict count, with ties shuffled.
std::vector<std::uint32_t> FeasibleStates::make_variable_order(RandomSource& random) const {
  std::vector<std::uint32_t> order;
  for (std::uint32_t variable = 0; variable < remaining_.size(); ++variable) {
    if (constraints_[variable].empty()) continue;
    order.push_back(variable);
    std::swap(order.back(), order[random.below(order.size())]);
  }
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::uint32_t variable) { return conflicts_[variable]; });
  return order;
}

FeasibleStates::Search FeasibleStates::search(const std::vector<std::uint32_t>& order,
                                              std::size_t max_failure_count, const Assignment& preferred,
                                              RandomSource& random) {
  std::vector<Decision> decisions;
  std::size_t failure_count = 0;
  for (std::size_t position = 0; position < order.size();) {
    const std::uint32_t variable = order[position];
    if (remaining_[variable] == 1) {
      ++position;
      continue;
    }
    const std::uint32_t chosen = select_value(variable, preferred, random);
    decisions.push_back({position, removals_.size(), chosen});
    for (std::uint32_t value = 0; value < graph_.cardinalities[variable]; ++value) {
      if (value != chosen && allows(variable, value)) remove(variable, value);
    }
    while (!propagate()) {
      if (decisions.empty()) return Search::infeasible;
      if (++failure_count > max_failure_count) return Search::aborted;
      const Decision refuted = decisions.back();
      decisions.pop_back();
      restore(refuted.removal_count);
      position = refuted.position;
      remove(order[position], refuted.value);
    }
  }
  return Search::found;
}

std::uint32_t FeasibleStates::select_value(std::uint32_t variable, const Assignment& preferred,
                                           RandomSource& random) const {
  if (!preferred.empty() && allows(variable, preferred[variable])) return preferred[variable];
  std::uint32_t rank = random.below(remaining_[variable]);
  std::uint32_t value = 0;
  while (!allows(variable, value) || rank-- > 0) ++value;
  return value;
}

void FeasibleStates::remove(std::uint32_t variable, std::uint32_t value) {
  allowed_[value_offsets_[variable] + value] = 0;
  --remaining_[variable];
  removals_.push_back({variable, value});
  for (const std::uint32_t factor : constraints_[variable]) {
    if (std::exchange(is_pending_[factor], 1) == 0) pending_.push_back(factor);
  }
}

void FeasibleStates::restore(std::size_t removal_count) {
  for (; removals_.size() > removal_count; removals_.pop_back()) {
    const auto [variable, value] = removals_.back();
    allowed_[value_offsets_[variable] + value] = 1;
    ++remaining_[variable];
  }
}

bool FeasibleStates::propagate() {
  bool consistent = true;
  while (!pending_.empty()) {
    const std::uint32_t factor = pending_.back();
    pending_.pop_back();
    consistent = consistent && revise(graph_.factors[factor]);
    is_pending_[factor] = 0;
  }
  return consistent;
}

// Removes each value that no positive entry of `factor` supports. Returns false if no entry remains.
bool FeasibleStates::revise(const Factor& factor) {
  bool any_entry = false;
  auto entry = factor.log_weights.begin();
  graph_.for_each_state(factor.scope, scratch_, [&] {
    const auto is_allowed = [&](std::uint32_t variable) { return allows(variable, scratch_[variable]); };
    if (std::isinf(*entry++) || !std::ranges::all_of(factor.scope, is_allowed)) return;
    any_entry = true;
    for (const std::uint32_t variable : factor.scope)
      supported_[value_offsets_[variable] + scratch_[variable]] = 1;
  });
  for (const std::uint32_t variable : factor.scope) {
    if (!any_entry) ++conflicts_[variable];
    for (std::uint32_t value = 0; any_entry && value < graph_.cardinalities[variable]; ++value) {
      const bool supported = std::exchange(supported_[value_offsets_[variable] + value], 0) != 0;
      if (!supported && allows(variable, value)) remove(variable, value);
    }
  }
  return any_entry;
}

}  // namespace manychain
