// The 5%, 50% and 95% quantiles of a posterior.
#pragma once

#include <array>
#include <vector>

namespace manychain {

using Quantiles = std::array<double, 3>;

struct WeightedDraw {
  double value;
  double weight;
};

// Each quantile is the smallest draw whose cumulative weight fraction is at least the level.
Quantiles compute_quantiles(const std::vector<WeightedDraw>& draws);

double compute_median(std::vector<double> values);

Quantiles compute_indicator_quantiles(double probability);

}  // namespace manychain
