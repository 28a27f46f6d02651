#include "host/diagnostics/mixing.hpp"

#include <algorithm>

#include "host/core/critical_values.hpp"
#include "host/diagnostics/convergence.hpp"
#include "host/diagnostics/summary.hpp"

namespace manychain {
namespace {

// The tests see a bias only once it is several standard errors. A window this many autocorrelation times
// long makes the bias that they miss negligible.
constexpr double min_window_autocorrelation_times = 2;

// In standard errors. The bias in sds is a few times the correlation, diluted by the window's length in
// warm-ups.
constexpr double negligible_correlation = 0.1;

constexpr double min_resolving_sweep_count = 1000;

bool is_window_short(const Window& window, const TrackedSummary& summary) {
  return min_window_autocorrelation_times * summary.autocorrelation_time > window.get_step_count();
}

// For each chain, the mean product of the deviations from `mean` in snapshots from `min_lag` to 2 `min_lag` -
// 1 apart.
Values compute_lagged_products(const Trace& trace, std::uint32_t quantity, double mean, std::size_t min_lag) {
  Values earlier_sums(trace.get_snapshots().front().get_chain_count());
  Values products(earlier_sums.size());
  const auto get_deviations = [&](std::size_t snapshot) -> Values {
    return Values(trace.get_values(snapshot, quantity).data(), products.size()) - mean;
  };
  std::size_t pair_count = 0;
  for (std::size_t snapshot = min_lag; snapshot < trace.get_snapshots().size(); ++snapshot) {
    earlier_sums += get_deviations(snapshot - min_lag);
    if (snapshot >= 2 * min_lag) earlier_sums -= get_deviations(snapshot - 2 * min_lag);
    products += earlier_sums * get_deviations(snapshot);
    pair_count += std::min(min_lag, snapshot - min_lag + 1);
  }
  return products / static_cast<double>(pair_count);
}

}  // namespace

std::vector<std::uint32_t> find_long_memory_quantities(const ChainView& chains) {
  const Trace& trace = chains.trace;
  const std::size_t min_lag = chains.window.get_first_step() / 2 / trace.get_spacing() + 1;
  // The unweighted mean of weighted draws is not known.
  if (min_lag >= trace.get_snapshots().size() || chains.batch.get_layout().is_weighted) return {};
  const std::uint32_t measured_count = chains.batch.get_layout().measured_count;
  const std::size_t chain_count = trace.get_snapshots().front().get_chain_count();
  const Values weights(1.0 / static_cast<double>(chain_count), chain_count);
  const double max_t =
      student_t_upper_quantile(false_alarm_rate / 5 / measured_count, static_cast<double>(chain_count - 1));
  const double dilution =
      std::min(1.0, 1.0 * chains.window.get_first_step() / chains.window.get_step_count());
  std::vector<std::uint32_t> quantities;
  for (std::uint32_t quantity = 0; quantity < measured_count; ++quantity) {
    const TrackedSummary summary = summarise(chains.window, quantity);
    if (summary.constant) continue;
    const Values products = compute_lagged_products(trace, quantity, summary.mean, min_lag);
    const double covariance = (weights * products).sum();
    if (dilution * covariance > negligible_correlation * summary.mcse * summary.sd &&
        covariance > max_t * compute_standard_error(products, weights))
      quantities.push_back(quantity);
  }
  return quantities;
}

// The times of indicators are left out, since those of rare ones are mostly noise.
std::vector<std::uint32_t> find_unmixed_quantities(const Window& window) {
  std::vector<std::uint32_t> unmixed;
  for (std::uint32_t quantity = 0; quantity < window.statistics().layout.measured_count; ++quantity) {
    const TrackedSummary summary = summarise(window, quantity);
    if (!summary.is_binary && is_window_short(window, summary)) unmixed.push_back(quantity);
  }
  return unmixed;
}

bool has_unresolved_mixing_time(const Window& window, const std::vector<std::uint32_t>& tracked,
                                std::uint32_t steps_per_sweep) {
  const auto is_unresolved = [&](std::uint32_t quantity) {
    return is_window_short(window, summarise(window, quantity));
  };
  return window.get_step_count() >= min_resolving_sweep_count * steps_per_sweep &&
         std::ranges::any_of(tracked, is_unresolved);
}

}  // namespace manychain
