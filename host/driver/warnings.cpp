#include "host/driver/warnings.hpp"

#include <fmt/format.h>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"

namespace manychain {

std::string describe_interruption(const Driver& driver, const Interrupted& interruption) {
  if (!driver.has_estimates()) {
    return fmt::format("{}, before there were estimates{}", interruption.what(),
                       driver.is_resumable() ? fmt::format("; {}", resume_hint) : "");
  }
  const bool has_sampled = driver.get_state().sampler_runs.front().attempt_count > 0;
  return fmt::format("{}, so the result is partial{}.", interruption.what(),
                     has_sampled ? "" : ", and the chains may still depend on their starts");
}

std::string describe_timeout(const Driver& driver, const TimeLimitExceeded& timeout) {
  return fmt::format(
      "not converged: {}, {}. Raise {}.", timeout.what(),
      driver.has_estimates() ? "so the estimates are not tested" : "before there were estimates",
      format_option("time_limit"));
}

std::string describe_missing_plots(const TimeLimitExceeded& timeout) {
  return fmt::format("{}, so some are left out.", timeout.what());
}

std::string describe_missing_steps(std::uint32_t step_count, std::uint32_t requested_step_count) {
  return fmt::format("the time ran out after {} of {} steps.", step_count, requested_step_count);
}

std::string describe_divergences(std::uint64_t count) {
  return count == 1 ? "1 trajectory diverged and was rejected."
                    : fmt::format("{} trajectories diverged and were rejected.", count);
}

std::string describe_imprecise_mean(const QuantityError& error, double target_error,
                                    const std::string& cause) {
  return fmt::format(
      "the precision was not reached in time: the error in {0} is {1:.2g} sds, and {2} is {3}. {4}Raising "
      "{5} or "
      "{2} may be enough.",
      error.quantity->name, error.relative_error, format_option("mcse"), target_error, cause,
      format_option("time_limit"));
}

std::string describe_heavy_tail(const HeavyTail& tail) {
  return fmt::format(
      "its {} tail {}, so its {} not exist or cannot be estimated", tail.is_upper ? "upper" : "lower",
      tail.exponent ? fmt::format("falls like |x|^-{:.1f}", *tail.exponent) : "reaches far beyond the draws",
      tail.has_mean ? "sd does" : "mean and sd do");
}

std::string describe_undefined_moments(const std::vector<std::string>& names, bool has_mean) {
  return fmt::format("the tails of {} are too heavy for {} to exist or to be estimated; use the quantiles.",
                     format_list(names, 5), has_mean ? "an sd" : "a mean or an sd");
}

std::string describe_imprecise_ratio(const std::string& name, double precision, double target_precision,
                                     std::uint32_t required_chain_count) {
  return fmt::format(
      "the precision was not reached: a ratio of {} is known to {:.1f}%, and {} is {}. That takes about {} "
      "chains; allow them with {} or {}, or choose fewer {}.",
      name, 100 * precision, format_option("ratio_precision"), target_precision, required_chain_count,
      format_option("time_limit"), format_option("chains"), format_option("quantities"));
}

std::string describe_undefined_variances(const std::vector<std::string>& names) {
  return fmt::format(
      "the tails of {} are too heavy for a variance to exist or to be estimated; choose other {}.",
      format_list(names, 5), format_option("quantities"));
}

std::string describe_empty_strides(std::uint32_t step_count) {
  return fmt::format("the time ran out after {} steps, before every stride had a draw.", step_count);
}

std::string describe_short_chains(std::uint32_t step_count, double autocorrelation_time,
                                  std::uint32_t required_step_count) {
  return fmt::format(
      "{} steps are at most {:.2g} autocorrelation times. The variances are right for this length, but "
      "differ "
      "from their long-run limits; those need {} or more.",
      step_count, step_count / autocorrelation_time,
      format_option("steps", fmt::to_string(required_step_count)));
}

}  // namespace manychain
