#include "host/driver/sampler_run.hpp"

#include <limits>
#include <utility>

#include "host/diagnostics/stalled_chains.hpp"

namespace manychain {

void SamplerRun::restart(std::uint32_t step_count, const TraceRequest& request) {
  const bool can_halve_step = window.get_step_count() > 0 && sampler->get_traits().is_step_size_adapted;
  if (can_halve_step && (diagnostics.frozen_chain_count > 0 || diagnostics.unstable_fraction > 0 ||
                         measure_stuck_fraction(get_view()) > 0))
    batch.set_parameters(sampler->halve_step_size(batch.get_parameters()));
  diagnostics = {};
  trace = Trace(request, batch);
  batch.clear_sums();
  window.set_first_step(batch.get_total_step_count());
  window.clear();
  target_step_count = step_count;
  if (draws) draws->restart();
  discarded_seconds += std::exchange(timer, {}).seconds();
}

void SamplerRun::update_window(bool is_midpoint) {
  window.add(batch.reduce(window.release_memory()), is_midpoint);
}

void SamplerRun::close() {
  if (window.get_step_count() < batch.get_recorded_step_count()) update_window(false);
  trace.close(batch);
  if (draws) draws->drain();
}

void SamplerRun::serialize(Archive& archive) {
  archive("batch", batch);
  archive("window", window, batch.get_layout());
  archive("target_step_count", target_step_count);
  archive("attempt_count", attempt_count);
  archive("is_warmup_complete", is_warmup_complete);
  archive("trace", trace, batch);
  if (draws) archive("draws", *draws);
  archive("timer", timer, batch.get_recorded_step_count());
  archive("tuning_seconds", tuning_seconds);
  archive("discarded_seconds", discarded_seconds);
  archive.serialize_optional("steps_per_turn", steps_per_turn);
  archive.require(steps_per_turn > 0, "steps_per_turn");
  archive.serialize_optional("warmup_autocorrelation_time", warmup_autocorrelation_time);
}

Window make_window(const Model& model, Precision precision, const CostEstimate& cost) {
  const bool is_mixed = precision == Precision::mixed && !cost.is_independent;
  const double epsilon =
      is_mixed ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  std::vector<RoundingErrors> errors = model.description().rounding_errors;
  for (RoundingErrors& error : errors) error = {epsilon * error.from_start, epsilon * error.per_move};
  return Window(cost.is_independent, std::move(errors));
}

Window run_window(ChainBatch& batch, std::uint32_t warmup_step_count, std::uint32_t step_count) {
  batch.launch(warmup_step_count);
  batch.clear_sums();
  batch.launch(step_count);
  Window window;
  window.add(batch.reduce(), false);
  return window;
}

}  // namespace manychain
