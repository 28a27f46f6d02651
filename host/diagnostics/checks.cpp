#include "host/diagnostics/checks.hpp"

#include <cmath>
#include <utility>

#include "host/diagnostics/far_field.hpp"
#include "host/diagnostics/gradient_check.hpp"
#include "host/diagnostics/mixing.hpp"
#include "host/diagnostics/stalled_chains.hpp"
#include "host/diagnostics/summary.hpp"
#include "host/diagnostics/tempering.hpp"
#include "host/models/site_model.hpp"

namespace manychain {
namespace {

constexpr double skew_allowance = 2;  // the skew of x g multiplies a t test's false alarm rate by up to this
constexpr double bias_per_stuck_fraction = 2.5;  // in sds, as measured on a funnel

// Returns tracked quantities.
std::vector<std::uint32_t> find_gradient_mismatches(const ChainView& chains, const Monitor& monitor) {
  if (!chains.evaluator) return {};
  const ModelDescription& model = chains.sampler.get_model().description();
  std::vector<std::uint32_t> indices = check_gradients(chains, false_alarm_rate / skew_allowance, monitor);
  if (model.tracked_index_by_coordinate.empty()) return indices;
  for (std::uint32_t& index : indices) index = model.tracked_index_by_coordinate[index];
  return indices;
}

// After a fixed warm-up the step size cannot be reduced, and a few stuck chains would fail many short runs.
// Such a run fails only if their bias could exceed the standard error.
double measure_harmful_stuck_fraction(const ChainView& chains, bool has_fixed_warmup) {
  const double fraction = measure_stuck_fraction(chains);
  const double draw_count = 1.0 * chains.batch.get_superchains().chain_count * chains.window.get_step_count();
  return has_fixed_warmup && bias_per_stuck_fraction * fraction < 1 / std::sqrt(draw_count) ? 0 : fraction;
}

bool has_few_round_trips(const ChainView& chains) {
  return !chains.coordinates.ladder.inverse_temperatures.empty() &&
         !estimate_round_trips(chains).are_enough();
}

TargetError classify_target_error(Diagnostics diagnostics, const ChainView& chains) {
  const bool has_mismatch = !std::exchange(diagnostics.gradient_mismatches, {}).empty();
  if (!has_mismatch || !diagnostics.has_passed() || !find_unmixed_quantities(chains.window).empty())
    return TargetError::none;
  return chains.sampler.get_spec().find_header() ? TargetError::wrong_sampler
                                                 : TargetError::inaccessible_region;
}

}  // namespace

Diagnostics check_warmup(const ChainView& chains) {
  Diagnostics diagnostics = check_convergence(chains.window, chains.batch.get_workers());
  diagnostics.stuck_fraction = measure_stuck_fraction(chains);
  diagnostics.has_few_round_trips = has_few_round_trips(chains);
  if (diagnostics.has_passed()) diagnostics.unmixed = find_unmixed_quantities(chains.window);
  return diagnostics;
}

Diagnostics run_all_checks(const ChainView& chains, const CheckOptions& options, const Monitor& monitor) {
  Diagnostics diagnostics = check_convergence(chains.window, chains.batch.get_workers());
  // Without superchains, R-hat cannot tell short chains from unconverged ones. A checked warm-up has done
  // that.
  const kernels::Superchains superchains = chains.batch.get_superchains();
  if (superchains.count == superchains.chain_count && !options.has_fixed_warmup && options.is_warmup_complete)
    diagnostics.disagreeing.clear();
  diagnostics.has_few_round_trips = has_few_round_trips(chains);
  diagnostics.gradient_mismatches = find_gradient_mismatches(chains, monitor);
  const Model& model = chains.sampler.get_model();
  diagnostics.far_field = inspect_far_field(model, chains.coordinates, chains.trace.get_snapshots(), monitor);
  diagnostics.stuck_fraction = measure_harmful_stuck_fraction(chains, options.has_fixed_warmup);
  // A log-concave density has no mass beyond the region where trajectories diverge.
  if (!model.description().is_log_concave)
    diagnostics.unstable_fraction = measure_unstable_fraction(chains, monitor);
  const FrozenChains frozen = find_frozen_chains(chains, monitor, options.deadline);
  diagnostics.frozen_chain_count = frozen.count;
  diagnostics.has_frozen_test_timed_out = frozen.has_timed_out;
  if (options.tests_warmup_memory && !options.has_fixed_warmup && diagnostics.has_passed())
    diagnostics.unmixed = find_long_memory_quantities(chains);
  if (const auto* const sites = dynamic_cast<const SiteModel*>(&model); sites && diagnostics.has_passed())
    diagnostics.unverifiable_variable_count =
        sites->count_unverifiable_variables(summarise(chains.window, 1).mean);
  diagnostics.target_error = classify_target_error(diagnostics, chains);
  diagnostics.has_unresolved_mixing_time = has_unresolved_mixing_time(
      chains.window, diagnostics.disagreeing, chains.sampler.get_traits().cost.steps_per_sweep);
  return diagnostics;
}

std::vector<std::optional<HeavyTail>> find_heavy_tails(const ChainView& chains,
                                                       const std::vector<Quantity>& quantities,
                                                       const FarField& far_field) {
  std::vector<std::optional<HeavyTail>> tails(quantities.size());
  if (chains.sampler.get_model().description().has_all_moments) return tails;
  chains.batch.get_workers().for_each(tails.size(), 1, [&](std::size_t index) {
    const std::optional<std::uint32_t> tracked = quantities[index].tracked;
    if (!tracked || summarise(chains.window, tracked).constant) return;
    std::optional<HeavyTail>& tail = tails[index];
    tail = find_heavy_tail(chains.trace.get_draws(*tracked));
    if (far_field.heavy_tails.contains(*tracked) && (!tail || tail->has_mean))
      tail = far_field.heavy_tails.at(*tracked);
  });
  return tails;
}

}  // namespace manychain
