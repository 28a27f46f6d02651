#include "host/models/couplings.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace manychain {
namespace {

constexpr double log_weight_tolerance = 1e-10;

// Writes the table as strength * [x = y] + first(x) + second(y), and adds the last two to the fields.
std::optional<double> split_pair_table(std::span<const double> table, std::span<double> first,
                                       std::span<double> second) {
  const std::size_t size = first.size();
  const double strength = size == 2 ? (table[0] - table[1] + table[3] - table[2]) / 2
                                    : table[0] - table[1] + table[2 * size + 1] - table[2 * size];
  const auto get_rest = [&](std::size_t x, std::size_t y) {
    return table[x * size + y] - (x == y ? strength : 0);
  };
  for (std::size_t x = 0; x < size; ++x) {
    for (std::size_t y = 0; y < size; ++y) {
      const double interaction = get_rest(x, y) - get_rest(x, 0) - get_rest(0, y) + get_rest(0, 0);
      if (!(std::abs(interaction) <= log_weight_tolerance)) return std::nullopt;
    }
    first[x] += get_rest(x, 0) - get_rest(0, 0);
    second[x] += get_rest(0, x) - get_rest(0, 0);
  }
  return std::abs(strength) <= log_weight_tolerance ? 0 : strength;
}

}  // namespace

std::expected<CoupledModel, std::string> extract_couplings(const FactorGraph& graph) {
  const auto [min_cardinality, cardinality] = std::ranges::minmax(graph.cardinalities);
  if (min_cardinality != cardinality)
    return std::unexpected("the variables have different numbers of values");
  CoupledModel model{{}, std::vector<double>(graph.cardinalities.size() * cardinality)};
  const auto get_field = [&](std::size_t site) {
    return std::span(model.fields).subspan(site * cardinality, cardinality);
  };
  for (const Factor& factor : graph.factors) {
    const std::vector<std::uint32_t>& scope = factor.scope;
    if (scope.size() > 2) return std::unexpected("a table has more than two free variables");
    if (scope.size() == 1)
      std::ranges::transform(get_field(scope[0]), factor.log_weights, get_field(scope[0]).begin(),
                             std::plus());
    if (scope.size() < 2) continue;
    if (std::ranges::any_of(factor.log_weights, [](double entry) { return std::isinf(entry); }))
      return std::unexpected("a table on two variables has a zero");
    const std::optional<double> strength =
        split_pair_table(factor.log_weights, get_field(scope[0]), get_field(scope[1]));
    if (!strength) return std::unexpected("a table depends on more than whether its two values are equal");
    model.couplings.push_back({scope[0], scope[1], *strength});
  }
  const auto is_flat = [](const auto& field) {
    return std::ranges::max(field) - std::ranges::min(field) <= log_weight_tolerance;
  };
  if (std::ranges::all_of(model.fields | std::views::chunk(cardinality), is_flat)) model.fields.clear();
  return model;
}

}  // namespace manychain
