#include "host/driver/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/diagnostics/tempering.hpp"

namespace manychain {
namespace {

constexpr double min_slow_sweep_count = 30;

std::string list_names(const std::vector<std::uint32_t>& tracked, const ModelDescription& model) {
  std::vector<std::string> names;
  for (const Quantity& quantity : model.quantities) {
    if (quantity.tracked && std::ranges::binary_search(tracked, *quantity.tracked))
      names.push_back(quantity.name);
  }
  return format_list(names, 5);
}

// One phrase for each failed test.
std::vector<std::string> list_findings(const Diagnostics& diagnostics, const ModelDescription& model) {
  std::vector<std::string> findings;
  const auto add = [&](const std::vector<std::uint32_t>& tracked, const char* finding) {
    if (!tracked.empty()) findings.push_back(finding + list_names(tracked, model));
  };
  add(diagnostics.non_finite, "some draws are not finite in ");
  add(diagnostics.far_field.saturated,
      "part of the posterior is so near a bound that it rounds to the bound in ");
  add(diagnostics.far_field.unreached, "the density does not decay far beyond the draws in ");
  add(diagnostics.disagreeing, "chains from different starts disagree on ");
  add(diagnostics.drifting, "the chains are still drifting in ");
  add(diagnostics.unmixed, "some chains have not mixed in ");
  add(diagnostics.gradient_mismatches, "the draws do not fit the gradient of the log density in ");
  if (const std::uint32_t count = diagnostics.frozen_chain_count; count > 0) {
    findings.push_back(fmt::format(
        "{} {} while the others moved{}", count == 1 ? "1 chain was" : fmt::format("{} chains were", count),
        diagnostics.has_frozen_test_timed_out ? "at rest" : "frozen",
        diagnostics.has_frozen_test_timed_out ? ", and the time ran out in the test for frozen chains" : ""));
  }
  if (diagnostics.stuck_fraction > 0) {
    findings.push_back(
        fmt::format("{:.3g}% of the draws are stuck where the step size is too large, so more of the "
                    "posterior probably lies beyond them",
                    100 * diagnostics.stuck_fraction));
  }
  if (diagnostics.unstable_fraction > 0) {
    findings.push_back(fmt::format("{:.3g}% of the trajectories diverged because the step size is too large",
                                   100 * diagnostics.unstable_fraction));
  }
  if (const std::uint32_t count = diagnostics.unverifiable_variable_count; count > 0) {
    findings.push_back(fmt::format(
        "the chains agree, but the tables on {} or more variables are like parity checks, and a state that "
        "satisfies them all could hold most of the mass without any chain finding it",
        count));
  }
  return findings;
}

std::string explain_failure(const RunConfig& config, const SamplerRun& run, const Diagnostics& diagnostics) {
  if (!config.has_superchains() && config.options.warmup && config.options.steps)
    return fmt::format("So few chains need many {} to be judged. ", format_option("steps"));
  if (diagnostics.has_passed() || diagnostics.has_model_error() ||
      diagnostics.target_error == TargetError::wrong_sampler)
    return "";
  const double step_count =
      run.window.get_step_count() + (config.options.warmup ? 0 : run.window.get_first_step());
  return explain_slow_mixing(*run.sampler, step_count, diagnostics.disagreeing);
}

std::string suggest_remedy(const Driver& driver, const SamplerRun& run, const Diagnostics& diagnostics) {
  if (!diagnostics.non_finite.empty())
    return "Check the model's expression for overflow and invalid arguments.";
  if (!diagnostics.far_field.saturated.empty())
    return "Declare its log or logit as the parameter, and write the density in that, as with log_inv_logit.";
  if (!diagnostics.far_field.unreached.empty()) {
    return "The posterior is improper, or has a tail or a mode that the chains did not reach. Give that "
           "parameter a proper prior or bounds.";
  }
  if (diagnostics.unverifiable_variable_count > 0)
    return "Only the kernel exact can rule that out, if its junction tree fits in memory.";
  if (diagnostics.target_error == TargetError::wrong_sampler) {
    return "The chains agree and mix, so the kernel does not keep the target: check its proposal density and "
           "acceptance rule.";
  }
  if (diagnostics.target_error == TargetError::inaccessible_region)
    return "The chains agree and mix, so they cannot enter some part of the posterior.";
  if (diagnostics.unstable_fraction > 0 && !run.sampler->get_traits().is_step_size_adapted)
    return "Lower step-size, or leave it out so that it is tuned.";
  if (diagnostics.has_unresolved_mixing_time) {
    return fmt::format(
        "In {} steps most chains did not leave their regions, so a longer run is unlikely to help.",
        run.window.get_step_count());
  }
  if (driver.get_config().options.warmup && run.is_warmup_complete)
    return fmt::format("The warm-up may be too short: leave out {} or raise it.", format_option("warmup"));
  if (driver.can_extend_warmup(run)) return fmt::format("More {} may be enough.", format_option("steps"));
  return fmt::format("A longer {} may be enough.", format_option("time_limit"));
}

}  // namespace

std::string describe_failed_diagnostics(const Driver& driver, const SamplerRun& run) {
  const RunConfig& config = driver.get_config();
  const Diagnostics& diagnostics = run.diagnostics.has_passed() ? run.warmup_diagnostics : run.diagnostics;
  std::vector<std::string> findings = list_findings(diagnostics, config.model.description());
  if (run.diagnostics.has_few_round_trips) {
    const RoundTrips trips = estimate_round_trips(run.get_view());
    findings.push_back(
        fmt::format("the replicas made about {:.0f} round trips through the ladder, {:.2g} for each chain, "
                    "and need {} and {}",
                    trips.total, trips.per_chain, RoundTrips::min_total, trips.min_per_chain));
  }
  if (!run.is_warmup_complete) findings.insert(findings.begin(), "the time ran out in warm-up");
  return fmt::format("not converged: {}. {}{}", fmt::join(findings, "; "),
                     explain_failure(config, run, diagnostics), suggest_remedy(driver, run, diagnostics));
}

std::string explain_slow_mixing(const Sampler& sampler, double mixing_step_count,
                                const std::vector<std::uint32_t>& tracked) {
  if (!(mixing_step_count >= min_slow_sweep_count * sampler.get_traits().cost.steps_per_sweep)) return "";
  const std::string cause = sampler.explain_slow_mixing(tracked);
  return cause.empty() ? cause : cause + ' ';
}

}  // namespace manychain
