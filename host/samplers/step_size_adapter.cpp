#include "host/samplers/step_size_adapter.hpp"

#include "host/samplers/metric_adapter.hpp"

namespace manychain {
namespace {

constexpr int adaptation_step_count = 16;

}  // namespace

void StepSizeAdapter::initialize(Adaptation& adaptation) {
  step_ = to_struct<kernels::StepParameters>(request_.parameters);
  if (request_.clips_gradient)
    step_.max_gradient_norm =
        to_struct<kernels::StepParameters>(adaptation.sampler.parameters).max_gradient_norm;
  const Preparation& preparation = adaptation.preparation;
  DeviceSampler sampler =
      request_.substitute == nullptr
          ? adaptation.sampler
          : load_sampler(adaptation.model, request_.substitute, preparation.device, preparation.precision);
  sampler.model = adaptation.sampler.model;
  sampler.parameters = get_parameters();
  adaptation.get_pilot().restart(sampler);
}

// The host waits between steps only if it must derive parameters from each step size.
bool StepSizeAdapter::update(Adaptation& adaptation) {
  Pilot& pilot = adaptation.get_pilot();
  const int count = request_.derive_parameters ? 1 : adaptation_step_count / 2;
  const double gain = step_count_ < adaptation_step_count / 2 ? 0.9 : 0.3;
  pilot.enqueue_steps(count, {request_.goal, gain, request_.max_step_size});
  step_.step_size = pilot.read_step().step_size;
  if (request_.derive_parameters) {
    pilot.set_parameters(get_parameters());
    pilot.invalidate_cache();
  }
  return (step_count_ += count) < adaptation_step_count && !pilot.is_late();
}

void StepSizeAdapter::finalize(Adaptation& adaptation) { adaptation.sampler.parameters = get_parameters(); }

SamplerParameters StepSizeAdapter::get_parameters() const {
  SamplerParameters parameters = to_keyed(step_);
  parameters.insert_range(request_.derive_parameters ? request_.derive_parameters(step_.step_size)
                                                     : request_.parameters);
  return parameters;
}

AdaptationSchedule make_step_size_schedule(StepSizeRequest request) {
  AdaptationSchedule schedule;
  schedule.push_back(std::make_unique<MetricAdapter>());
  schedule.push_back(std::make_unique<StepSizeAdapter>(std::move(request)));
  return schedule;
}

}  // namespace manychain
