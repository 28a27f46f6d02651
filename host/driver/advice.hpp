// The text of failed diagnostics: the findings, their likely cause, and a remedy that follows from them.
#pragma once

#include "host/driver/driver.hpp"

namespace manychain {

// For a sampler whose warm-up or diagnostics failed.
std::string describe_failed_diagnostics(const Driver& driver, const SamplerRun& run);

// The sampler's explanation of why the `tracked` quantities take `mixing_step_count` steps to mix, followed
// by a space. Empty if that is only a few sweeps, as in a model that is merely large.
std::string explain_slow_mixing(const Sampler& sampler, double mixing_step_count,
                                const std::vector<std::uint32_t>& tracked);

}  // namespace manychain
