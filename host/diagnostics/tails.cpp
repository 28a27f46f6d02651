#include "host/diagnostics/tails.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace manychain {
namespace {

constexpr std::size_t min_tail_test_draw_count = 500;
constexpr std::size_t min_extreme_count = 16;
constexpr double min_dominant_fraction = 0.005;

// Hill's estimates of 1 / exponent. The mean needs a true value below 1, and the sd one below 0.5.
struct TailShape {
  double whole;
  double extreme;

  bool rules_out_sd() const { return (whole > 0.5 && extreme > 0.45) || rules_out_mean(); }

  // HMC may thin out the extremes, and a ratio is heavy only there, so either estimate may decide.
  bool rules_out_mean() const { return (whole > 0.75 && extreme > 0.4) || (whole > 0.5 && extreme > 0.85); }
};

// Under a tail too heavy for an sd, the furthest draw holds a sizeable fraction of the squared deviations.
// This saves the selections for most quantities.
bool has_dominant_draw(const std::vector<double>& values) {
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  double sum = 0;
  double largest = 0;
  for (const double value : values) {
    sum += (value - mean) * (value - mean);
    largest = std::max(largest, (value - mean) * (value - mean));
  }
  return !(largest < min_dominant_fraction * sum);
}

// `distances` are in descending order, and the last is the threshold.
double estimate_hill_shape(std::span<const double> distances) {
  if (!(distances.back() > 0)) return 0;
  double sum = 0;
  for (const double distance : distances) sum += std::log(distance / distances.back());
  return sum / static_cast<double>(distances.size() - 1);
}

}  // namespace

std::optional<HeavyTail> find_heavy_tail(const std::vector<WeightedDraw>& draws) {
  std::vector<double> distances;
  distances.reserve(draws.size());
  for (const WeightedDraw draw : draws) {
    if (std::isfinite(draw.value)) distances.push_back(draw.value);
  }
  if (distances.size() < min_tail_test_draw_count || !has_dominant_draw(distances)) return std::nullopt;
  const double median = compute_median(distances);
  for (double& distance : distances) distance -= median;

  const auto tail_count = static_cast<std::size_t>(3 * std::sqrt(distances.size()));
  const std::span tail = std::span(distances).first(tail_count + 1);
  std::optional<HeavyTail> heaviest;
  for (const bool is_upper : {true, false}) {
    std::ranges::nth_element(distances, distances.begin() + std::ssize(tail), std::greater());
    std::ranges::sort(tail, std::greater());
    const TailShape shape{estimate_hill_shape(tail),
                          estimate_hill_shape(tail.first(std::max(tail_count / 8, min_extreme_count) + 1))};
    if (shape.rules_out_sd() && (!heaviest || heaviest->has_mean))
      heaviest = {1 / shape.whole, is_upper, !shape.rules_out_mean()};
    for (double& distance : distances) distance = -distance;
  }
  return heaviest;
}

}  // namespace manychain
