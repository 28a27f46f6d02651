#include "host/samplers/metric_adapter.hpp"

#include "host/samplers/metric_estimate.hpp"
#include "host/samplers/metric_update.hpp"

namespace manychain {
namespace {

constexpr int max_round_count = 16;

// A turn of about 2.1 radians, at which means and sds reach the requested precision together.
constexpr double surrogate_step_size = 3.4;
constexpr double max_misfit = 0.15;  // the surrogate then rejects about one proposal in twelve
constexpr double min_surrogate_acceptance = 0.9;

// Only for a log-concave density, which hides nothing beyond the draws that gradients would have led to.
void try_surrogate(Adaptation& adaptation, MetricUpdate& update, kernels::HmcParameters parameters) {
  update.centre_on_nearest_normal();
  if (!(update.measure_misfit() < max_misfit)) return;
  update.apply();
  parameters.integrator = kernels::Integrator::surrogate;
  parameters.step_size = surrogate_step_size;
  parameters.leapfrog_step_count = 1;
  Pilot& pilot = adaptation.get_pilot();
  pilot.set_parameters(to_keyed(parameters));
  pilot.enqueue_steps(1, {});
  // A normal that a cliff cuts off fits every draw.
  if (pilot.read_step().mean_acceptance >= min_surrogate_acceptance)
    adaptation.sampler.parameters = to_keyed(parameters);
}

}  // namespace

void MetricAdapter::initialize(Adaptation& adaptation) {
  const Metric& initial = adaptation.coordinates.metric;
  if (request_.step_size || adaptation.model.get_metric_support() != MetricSupport::applied ||
      !initial.is_dense())
    return;
  Metric simplified = simplify_metric(initial, adaptation.model.description().step_seconds);
  if (!simplified.is_dense()) adaptation.set_metric(std::move(simplified));
}

bool MetricAdapter::update(Adaptation& adaptation) {
  Pilot& pilot = adaptation.get_pilot();
  const Trajectory best = search_trajectories(pilot, request_, leapfrog_limit_);
  adaptation.sampler.parameters = to_keyed(best.parameters);
  if (++round_count_ == max_round_count || pilot.is_late()) return false;
  const bool may_lengthen = best.was_limited && leapfrog_limit_ < max_leapfrog_step_count;
  if (may_lengthen) leapfrog_limit_ *= 2;
  if (request_.step_size || adaptation.model.get_metric_support() == MetricSupport::none) return may_lengthen;
  MetricUpdate update(adaptation);
  if (pilot.is_late()) return false;
  if (update.is_large()) {
    update.apply();
  } else if (may_use_surrogate_ && !may_lengthen) {
    try_surrogate(adaptation, update, best.parameters);
  }
  return update.is_large() || may_lengthen;
}

}  // namespace manychain
