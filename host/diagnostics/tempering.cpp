#include "host/diagnostics/tempering.hpp"

#include <cmath>

#include "kernels/samplers/sampler_tables.hpp"

namespace manychain {

RoundTrips estimate_round_trips(const ChainView& chains) {
  constexpr double min_trip_count = 2;
  const Window& window = chains.window;
  const ChainStatistics& statistics = window.statistics();
  const double per_chain = statistics.compute_mean_per_step(statistics.layout.statistic_slot(0)) *
                           (1.0 * window.get_first_step() + window.get_step_count());
  const std::size_t replica_count = chains.sampler.get_traits().may_mix_only_by_swaps
                                        ? chains.coordinates.ladder.inverse_temperatures.size()
                                        : 1;
  return {per_chain, per_chain * statistics.superchains.chain_count,
          min_trip_count * static_cast<double>(replica_count)};
}

// The error is that of the first-order expansion in the sums, over independent superchains.
Tempering summarise_tempering(const Window& window, const Ladder& ladder) {
  using kernels::LevelStatistic;
  const ChainStatistics& statistics = window.statistics();
  Tempering tempering{
      .inverse_temperatures = ladder.inverse_temperatures,
      .round_trips = std::round(statistics.compute_mean_sum(statistics.layout.statistic_slot(0)) *
                                statistics.superchains.chain_count),
      .log_partition = ladder.log_partition_offset};
  std::vector<Window::Term> terms;
  for (std::uint32_t level = 0; level + 1 < ladder.inverse_temperatures.size(); ++level) {
    const auto get_slot = [&](LevelStatistic statistic) {
      return statistics.layout.statistic_slot(kernels::get_statistic_index(level, statistic));
    };
    tempering.barrier += statistics.compute_mean_per_step(get_slot(LevelStatistic::rejection));
    tempering.log_partition += ladder.log_ratio_guesses[level];
    for (const auto& [statistic, sign] :
         {std::pair{LevelStatistic::hot_bridge, 1}, {LevelStatistic::cold_bridge, -1}}) {
      const double mean = statistics.compute_mean_per_step(get_slot(statistic));
      tempering.log_partition += sign * std::log(mean);
      terms.push_back({get_slot(statistic), sign / mean});
    }
  }
  tempering.log_partition_mcse = window.estimate_standard_error(terms, 0);
  if (!std::isfinite(tempering.log_partition))
    tempering.log_partition = tempering.log_partition_mcse = no_value;
  return tempering;
}

}  // namespace manychain
