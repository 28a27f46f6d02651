#include "host/diagnostics/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace manychain {

// Antithetic chains give a precise mean long before a precise sd. But with a heavy tail, an sd as precise as
// the mean could cost thousands of times as much.
double TrackedSummary::get_relative_error() const {
  if (constant) return 0;
  const double scaled_sd_error = sd_error / std::numbers::sqrt2;
  const double max_sd_error = std::max(1.5 * mcse, 3 * sd / std::sqrt(draw_count));
  return (scaled_sd_error > mcse ? std::min(scaled_sd_error, max_sd_error) : mcse) / sd;
}

TrackedSummary summarise(const Window& window, std::optional<std::uint32_t> tracked, std::uint32_t stride) {
  if (!tracked) return TrackedSummary::make_constant(0);
  const std::uint32_t quantity = *tracked;
  const ChainStatistics& statistics = window.statistics();
  const double draws_per_chain = statistics.get_kept_count(stride);
  if (draws_per_chain == 0) return {};
  const std::uint32_t sum_slot = statistics.sum_slot(stride, quantity);
  const std::uint32_t square_slot = statistics.square_slot(stride, quantity);
  const Dispersion spread = statistics.compute_dispersion(sum_slot, draws_per_chain);
  const double mean_square = statistics.compute_mean_sum(square_slot) / draws_per_chain;
  const double chain_count = statistics.superchains.chain_count;
  const double across_chains = (spread.between + spread.within) / chain_count;
  const double variance = std::max(mean_square - spread.mean * spread.mean, across_chains);

  // What rounding alone can leave of the variance of a constant. The sums round alike in every chain.
  const double noise = std::pow(window.get_resolution(quantity), 2);
  const double rounding =
      noise + 1e-15 * mean_square * (statistics.is_indicator(quantity) ? 0 : 1 + draws_per_chain / 4);
  if (variance <= rounding && across_chains <= noise + 1e-26 * mean_square)
    return TrackedSummary::make_constant(spread.mean);

  TrackedSummary summary{
      .mean = spread.mean, .sd = std::sqrt(variance), .draw_count = chain_count * draws_per_chain};
  summary.mcse = window.has_independent_draws() ? summary.sd / std::sqrt(summary.draw_count)
                                                : window.estimate_standard_error({{sum_slot, 1}}, stride);
  summary.is_binary = mean_square == spread.mean;
  if (!summary.is_binary) {
    summary.sd_error =
        window.estimate_standard_error({{square_slot, 1}, {sum_slot, -2 * spread.mean}}, stride) /
        (2 * summary.sd);
  }

  // Nested R-hat: Margossian and others, arXiv:2110.13017.
  const double superchain_count = statistics.superchains.count;
  const double between = spread.between / chain_count * superchain_count / (superchain_count - 1);
  const double within_superchains =
      chain_count > superchain_count ? spread.within / (chain_count - superchain_count) : 0;
  const double within_chains =
      draws_per_chain > 1 ? std::max(0.0, variance - across_chains) * draws_per_chain / (draws_per_chain - 1)
                          : 0;
  summary.rhat = std::sqrt(1 + between / (within_superchains + within_chains));
  summary.autocorrelation_time = statistics.steps * across_chains / variance;
  return summary;
}

}  // namespace manychain
