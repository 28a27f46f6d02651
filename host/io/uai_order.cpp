#include "host/io/uai_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "host/core/spelling.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double max_rounding_error = 0.05;  // of a sum of probabilities that have two decimals
constexpr double min_error_difference = 1e-5;

// Returns the largest deviation from 1 of a sum over the child's values, over all factors.
double compute_normalization_error(const FactorGraph& graph, bool is_child_fastest) {
  double error = 0;
  for (const Factor& factor : graph.factors) {
    if (factor.scope.size() < 2) continue;  // the same in every order
    const std::size_t cardinality = graph.cardinalities[factor.scope.back()];
    std::vector<double> sums(factor.log_weights.size() / cardinality);
    for (std::size_t i = 0; i < factor.log_weights.size(); ++i)
      sums[is_child_fastest ? i / cardinality : i % sums.size()] += std::exp(factor.log_weights[i]);
    for (const double sum : sums) error = std::max(error, std::abs(sum - 1));
  }
  return error;
}

bool changes_density(const FactorGraph& graph, TableOrder order, bool is_bayes) {
  Assignment values(graph.cardinalities.size());
  return std::ranges::any_of(graph.factors, [&](const Factor& factor) {
    bool differs = false;
    std::size_t index = 0;
    graph.for_each_state(reorder_scope(factor.scope, order, is_bayes), values,
                         [&] { differs |= graph.log_weight(factor, values) != factor.log_weights[index++]; });
    return differs;
  });
}

}  // namespace

std::vector<std::uint32_t> reorder_scope(std::vector<std::uint32_t> scope, TableOrder order, bool is_bayes) {
  if (scope.empty()) return scope;
  if (order == TableOrder::pgmpy && is_bayes) std::ranges::reverse(scope);
  if (order == TableOrder::pyagrum && is_bayes) std::reverse(scope.begin(), scope.end() - 1);
  if (order == TableOrder::pyagrum && !is_bayes) std::ranges::sort(scope, std::greater());
  return scope;
}

void require_standard_order(const FactorGraph& graph, bool is_bayes, bool has_comments,
                            const std::string& source) {
  if (is_bayes) {
    const double pgmpy_error = compute_normalization_error(graph, false);
    if (pgmpy_error <= max_rounding_error &&
        compute_normalization_error(graph, true) > pgmpy_error + min_error_difference) {
      throw InputError(fmt::format(
          "{}: the BAYES tables sum to 1 only if the child varies slowest, "
          "as pgmpy writes them; give {}, or {} to use them unnormalised",
          source, format_option("table_order", "pgmpy"), format_option("table_order", "standard")));
    }
  }
  if (has_comments && changes_density(graph, TableOrder::pyagrum, is_bayes)) {
    throw InputError(fmt::format(
        "{}: the file has # comments, as from pyAgrum, which writes table entries in "
        "another order; give {}, or {} if a scope's last variable varies fastest",
        source, format_option("table_order", "pyagrum"), format_option("table_order", "standard")));
  }
}

}  // namespace manychain
