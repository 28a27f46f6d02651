// Whether the tails of a sample are too heavy for its mean or its sd.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "host/core/quantiles.hpp"

namespace manychain {

struct HeavyTail {
  std::optional<double> exponent;  // the probability beyond x falls like |x|^-exponent; known only from draws
  bool is_upper;
  bool has_mean;  // the sd is never defined
};

// What the density shows far beyond the draws.
struct FarField {
  std::vector<std::uint32_t> unreached;            // it has over 5% of its mass there, or does not decay
  std::vector<std::uint32_t> saturated;            // the draws end where the parameter rounds to its bound
  std::map<std::uint32_t, HeavyTail> heavy_tails;  // of the quantities whose moments are decided there
};

// By Hill's estimator about the median, on the 3 sqrt(n) extreme draws of each side and on the eighth of them
// that lies furthest out. A tail is heavy only if both say so. Under 500 draws none is. Weights are ignored.
std::optional<HeavyTail> find_heavy_tail(const std::vector<WeightedDraw>& draws);

}  // namespace manychain
