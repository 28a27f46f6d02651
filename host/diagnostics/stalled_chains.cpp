#include "host/diagnostics/stalled_chains.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/random_source.hpp"

namespace manychain {
namespace {

// In moves of the average chain. A window below the first count cannot tell a frozen chain from an unlucky
// one. A chain counts as frozen once it has not moved for the second.
constexpr double min_tested_move_count = 5;
constexpr double frozen_move_count = 200;
constexpr std::size_t max_suspect_count = 4096;
constexpr double max_harmless_stuck_fraction = 0.001;
constexpr double max_harmless_divergent_fraction = 0.001;
constexpr double expected_probe_divergence_count = 40;
constexpr std::uint32_t max_probe_chain_count = 256;

std::uint32_t count_unmoved_chains(const ChainStatistics& statistics) {
  double count = 0;
  for (const kernels::Moments& moments : statistics.get_moments(kernels::SumLayout::moves_slot))
    count += moments.zeros;
  return static_cast<std::uint32_t>(count);
}

std::vector<std::uint32_t> list_unmoved_chains(const ChainBatch& batch) {
  const ChainTable moves = batch.read_sums(kernels::SumLayout::moves_slot);
  std::vector<std::uint32_t> unmoved;
  for (std::uint32_t chain = 0; chain < moves.get_chain_count() && unmoved.size() < max_suspect_count;
       ++chain) {
    if (moves(chain, 0) == 0) unmoved.push_back(chain);
  }
  return unmoved;
}

void run_steps(ChainBatch& batch, std::uint32_t step_count, std::uint32_t launch_step_count,
               const Monitor& monitor) {
  for (std::uint32_t step = 0; step < step_count; step += launch_step_count) {
    batch.launch(std::min(launch_step_count, step_count - step));
    monitor.report(1);
  }
}

}  // namespace

double measure_stuck_fraction(const ChainView& chains) {
  if (!chains.sampler.get_traits().is_step_size_adapted || chains.window.get_step_count() == 0) return 0;
  const double fraction = chains.window.statistics().compute_mean_per_step(kernels::SumLayout::stalled_slot);
  return fraction > max_harmless_stuck_fraction ? fraction : 0;
}

double measure_unstable_fraction(const ChainView& chains, const Monitor& monitor) {
  const std::optional<SamplerParameters> probe =
      chains.sampler.get_probe_parameters(chains.batch.get_parameters());
  const double fraction =
      chains.window.statistics().compute_mean_per_step(kernels::SumLayout::divergences_slot);
  if (!probe || !(fraction > max_harmless_divergent_fraction)) return 0;
  ChainBatch copies =
      chains.batch.fork_evenly(max_probe_chain_count, get_stream_id(StreamPurpose::divergence_probe));
  copies.set_parameters(*probe);
  const double step_count =
      std::ceil(expected_probe_divergence_count / fraction / copies.get_superchains().chain_count);
  run_steps(copies, static_cast<std::uint32_t>(step_count), chains.launch_step_count, monitor);
  return copies.reduce().compute_mean_per_step(kernels::SumLayout::divergences_slot) < fraction / 2 ? fraction
                                                                                                    : 0;
}

FrozenChains find_frozen_chains(const ChainView& chains, const Monitor& monitor, double deadline) {
  const ChainStatistics& statistics = chains.window.statistics();
  const double move_count = statistics.compute_mean_sum(kernels::SumLayout::moves_slot);
  std::uint32_t count = move_count < min_tested_move_count ? 0 : count_unmoved_chains(statistics);
  if (count == 0) return {};
  ChainBatch suspects =
      chains.batch.fork(list_unmoved_chains(chains.batch), get_stream_id(StreamPurpose::unmoved_chains));
  for (double window_count = 1; count > 0 && window_count * move_count < frozen_move_count; ++window_count) {
    if (window_count > 1 && monitor.seconds() > deadline) return {count, true};
    run_steps(suspects, statistics.steps, chains.launch_step_count, monitor);
    count = count_unmoved_chains(suspects.reduce());
  }
  return {count};
}

bool has_stalled_chains(const ChainView& chains) {
  const ChainStatistics& statistics = chains.window.statistics();
  const bool has_frozen_chains =
      statistics.compute_mean_sum(kernels::SumLayout::moves_slot) >= frozen_move_count &&
      count_unmoved_chains(statistics) > 0;
  return chains.sampler.get_traits().is_step_size_adapted &&
         (has_frozen_chains || measure_stuck_fraction(chains) > 0);
}

}  // namespace manychain
