// Validation of a run's options, and their defaults.
#pragma once

#include "host/samplers/registry.hpp"
#include "kernels/accumulators/superchain_moments.hpp"

namespace manychain {

inline constexpr double default_budget_seconds = 60;
inline constexpr std::uint32_t max_run_step_count = 1'000'000'000;
inline constexpr std::uint32_t min_default_chain_count = 128;
inline constexpr std::uint32_t max_chain_count = 1U << 26;

// Each of the first four throws InputError.
void check_options(const RunOptions& options);
// If `texts` is empty, the default comparison.
std::vector<SamplerPointer> make_samplers(const Model& model, const RunOptions& options,
                                          std::vector<std::string> texts, const Monitor& monitor = Monitor());
std::vector<Quantity> select_quantities(const ModelDescription& model, const std::vector<std::string>& names);
kernels::SumLayout make_layout(const ModelDescription& model, const std::vector<std::uint32_t>& strides,
                               std::optional<std::uint32_t> steps);

// In seconds. A fixed length has no default limit.
double get_time_limit(const RunOptions& options);

Device apply_memory_limit(Device device, const RunOptions& options);

kernels::Superchains group_chains(std::uint32_t chain_count);

std::uint64_t draw_seed();

}  // namespace manychain
