// The chains' sums at one step, reduced to superchains, and the statistics of one slot.
#pragma once

#include <span>
#include <valarray>
#include <vector>

#include "kernels/accumulators/sum_layout.hpp"
#include "kernels/accumulators/superchain_moments.hpp"

namespace manychain {

using Values = std::valarray<double>;

// Of the weighted mean of independent values. The weights add up to 1.
double compute_standard_error(const Values& values, const Values& weights);

Values get_superchain_sizes(kernels::Superchains superchains);

// The dispersion of the chains' averages.
struct Dispersion {
  double mean = 0;
  double between = 0;        // the sum over chains of (superchain mean - mean)^2
  double within = 0;         // the sum over chains of (chain mean - superchain mean)^2
  double fourth_powers = 0;  // the sum over chains of (chain mean - mean)^4
  Values mean_squares;       // for each superchain, the average of (chain mean - mean)^2
};

struct ChainStatistics {
  kernels::Superchains superchains{};
  kernels::SumLayout layout;
  std::uint32_t steps = 0;
  std::vector<kernels::Moments> moments;
  Values sizes = get_superchain_sizes(superchains);  // cached, since each takes two divisions

  std::span<const kernels::Moments> get_moments(std::uint32_t slot) const {
    return std::span(moments).subspan(std::size_t{slot} * superchains.count, superchains.count);
  }

  std::uint32_t get_tracked_count() const { return layout.measured_count + layout.indicator_count; }
  bool is_indicator(std::uint32_t quantity) const { return quantity >= layout.measured_count; }
  std::uint32_t get_kept_count(std::uint32_t stride) const { return steps / layout.strides[stride]; }
  std::uint32_t sum_slot(std::uint32_t stride, std::uint32_t quantity) const;
  std::uint32_t square_slot(std::uint32_t stride, std::uint32_t quantity) const;

  Values get_weights() const { return sizes / static_cast<double>(superchains.chain_count); }

  double compute_mean_sum(std::uint32_t slot) const;
  double compute_mean_per_step(std::uint32_t slot) const { return compute_mean_sum(slot) / steps; }

  // Of the slot's sums, each divided by `draw_count`.
  Dispersion compute_dispersion(std::uint32_t slot, double draw_count) const;

  // For each slot, from the raw weighted sums.
  std::vector<kernels::Linearisation> compute_linearisations() const;
};

}  // namespace manychain
