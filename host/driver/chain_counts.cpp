#include "host/driver/chain_counts.hpp"

#include <algorithm>

namespace manychain {
namespace {

constexpr std::uint32_t warp_chain_count = 32;
constexpr double cores_per_multiprocessor = 5;  // in speed, roughly
constexpr double max_gpu_sweep_seconds = 60e-6;
constexpr double min_sweeps_per_chain = 100;  // so that warm-up stays a small part of the run

// Warm-up costs the same for every chain, so this is the minimum that fills the cores and gives valid errors.
std::uint32_t choose_cpu_chain_count(const CostEstimate& cost_estimate) {
  if (cost_estimate.has_long_warmup) return 128;
  if (cost_estimate.is_independent && cost_estimate.get_sweep_seconds() > 2e-4) return 64;
  return cost_estimate.get_sweep_seconds() < 2e-5 ? 512 : 256;
}

std::uint32_t choose_gpu_chain_count(const CostEstimate& cost_estimate, const ChainDemand& demand,
                                     const Device& gpu) {
  const double seconds_per_chain =
      cost_estimate.get_sweep_seconds() / (cores_per_multiprocessor * gpu.multiprocessor_count);
  const auto is_useful = [&](std::uint32_t count) {
    return count <= gpu.get_fill_chain_count() && count * seconds_per_chain <= max_gpu_sweep_seconds &&
           (demand.cpu_chain_count || demand.expected_sweeps >= min_sweeps_per_chain * count);
  };
  std::uint32_t count = gpu.multiprocessor_count * warp_chain_count;
  while (is_useful(2 * count)) count *= 2;
  return std::max(count, demand.min_gpu_chain_count);
}

}  // namespace

std::uint32_t choose_default_chain_count(const CostEstimate& cost_estimate, const ChainDemand& demand,
                                         const Device& device) {
  if (device.is_gpu) return choose_gpu_chain_count(cost_estimate, demand, device);
  return demand.cpu_chain_count.value_or(choose_cpu_chain_count(cost_estimate));
}

}  // namespace manychain
