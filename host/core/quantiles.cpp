#include "host/core/quantiles.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "manychain/results.hpp"

namespace manychain {
namespace {

constexpr Quantiles levels{0.05, 0.5, 0.95};
constexpr std::size_t bin_count = 1024;

// Returns the smallest draw whose cumulative weight is at least `target_weight`.
double find_draw_at_weight(std::vector<WeightedDraw> draws, double target_weight) {
  std::ranges::sort(draws, {}, &WeightedDraw::value);
  for (const WeightedDraw draw : draws) {
    if ((target_weight -= draw.weight) <= 0) return draw.value;
  }
  return draws.back().value;
}

}  // namespace

// A histogram of the weights finds each quantile's bin, and only that bin is sorted.
Quantiles compute_quantiles(const std::vector<WeightedDraw>& draws) {
  if (draws.empty()) return {no_value, no_value, no_value};
  double low = draws.front().value;
  double high = low;
  double total = 0;
  for (const WeightedDraw draw : draws) {
    low = std::min(low, draw.value);
    high = std::max(high, draw.value);
    total += draw.weight + 0 * draw.value;
  }
  if (!(total > 0)) return {no_value, no_value, no_value};  // a draw is not finite, or all weights are zero
  const double scale = (bin_count - 1) / std::max(high - low, 1e-300);
  std::vector<std::uint16_t> bin_indices(draws.size());
  std::array<double, bin_count> cumulative_weights{};
  for (std::size_t i = 0; i < draws.size(); ++i) {
    bin_indices[i] = static_cast<std::uint16_t>((draws[i].value / 2 - low / 2) * scale * 2);
    cumulative_weights[bin_indices[i]] += draws[i].weight;
  }
  std::partial_sum(cumulative_weights.begin(), cumulative_weights.end(), cumulative_weights.begin());

  Quantiles quantiles{};
  std::ranges::transform(levels, quantiles.begin(), [&](double level) {
    const double target_weight = level * cumulative_weights.back();
    const auto bin = static_cast<std::uint16_t>(std::ranges::lower_bound(cumulative_weights, target_weight) -
                                                cumulative_weights.begin());
    std::vector<WeightedDraw> bin_draws;
    for (auto next = bin_indices.begin();
         (next = std::find(next, bin_indices.end(), bin)) != bin_indices.end(); ++next)
      bin_draws.push_back(draws[next - bin_indices.begin()]);
    return find_draw_at_weight(std::move(bin_draws),
                               target_weight - (bin == 0 ? 0 : cumulative_weights[bin - 1]));
  });
  return quantiles;
}

double compute_median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

Quantiles compute_indicator_quantiles(double probability) {
  Quantiles quantiles{};
  std::ranges::transform(levels, quantiles.begin(),
                         [&](double level) { return 1 - probability < level ? 1.0 : 0.0; });
  return quantiles;
}

}  // namespace manychain
