// How many chains a run takes when the user gives no number. No count depends on a timing or on the number of
// threads, so that results do not.
#pragma once

#include "host/models/model.hpp"

namespace manychain {

struct ChainDemand {
  double expected_sweeps;  // by all chains of one sampler together, roughly

  // Set by a comparison, whose intervals narrow with more chains; a GPU then takes as many as fill it.
  std::optional<std::uint32_t> cpu_chain_count{};
  std::uint32_t min_gpu_chain_count = 0;
};

// Before any reduction for lack of memory. `cost_estimate` is that of the run's slowest sampler.
std::uint32_t choose_default_chain_count(const CostEstimate& cost_estimate, const ChainDemand& demand,
                                         const Device& device);

}  // namespace manychain
