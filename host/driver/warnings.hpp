// The text of the warnings about a run. That of failed diagnostics is in advice.hpp.
#pragma once

#include "host/driver/precision_rule.hpp"

namespace manychain {

inline constexpr const char* resume_hint = "the same command continues from the checkpoint.";

std::string describe_interruption(const Driver& driver, const Interrupted& interruption);
std::string describe_timeout(const Driver& driver, const TimeLimitExceeded& timeout);
std::string describe_missing_plots(const TimeLimitExceeded& timeout);
inline constexpr const char* missing_log_partition_warning =
    "the log partition function is left out, as two levels of the ladder have no draws in common; give more "
    "levels.";
std::string describe_missing_steps(std::uint32_t step_count, std::uint32_t requested_step_count);
std::string describe_divergences(std::uint64_t count);

// For `sample`.
inline constexpr const char* missing_draws_warning = "sampling had not begun, so there are no draws.";
std::string describe_imprecise_mean(const QuantityError& error, double target_error,
                                    const std::string& cause);
std::string describe_heavy_tail(const HeavyTail& tail);
std::string describe_undefined_moments(const std::vector<std::string>& names, bool has_mean);

// For `compare`.
std::string describe_imprecise_ratio(const std::string& name, double precision, double target_precision,
                                     std::uint32_t required_chain_count);
std::string describe_undefined_variances(const std::vector<std::string>& names);
std::string describe_empty_strides(std::uint32_t step_count);
std::string describe_short_chains(std::uint32_t step_count, double autocorrelation_time,
                                  std::uint32_t required_step_count);

}  // namespace manychain
