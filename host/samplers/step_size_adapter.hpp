// The stage that adapts any sampler's step size to an acceptance rate.
#pragma once

#include <functional>

#include "host/samplers/adapter.hpp"
#include "host/samplers/pilot.hpp"

namespace manychain {

struct StepSizeRequest {
  SamplerParameters parameters;  // with the initial step size
  kernels::AcceptanceGoal goal;
  double max_step_size = infinity;
  bool clips_gradient = false;  // at the norm that the stage before has chosen

  // The registry's name of a sampler to adapt in place of the real one.
  const char* substitute = nullptr;

  // For parameters that depend on the step size.
  std::function<SamplerParameters(double step_size)> derive_parameters{};
};

// The sampler's parameters must derive from StepParameters.
class StepSizeAdapter final : public Adapter {
 public:
  explicit StepSizeAdapter(StepSizeRequest request) : request_(std::move(request)) {}

  void initialize(Adaptation& adaptation) override;
  bool update(Adaptation& adaptation) override;
  void finalize(Adaptation& adaptation) override;

 private:
  SamplerParameters get_parameters() const;

  StepSizeRequest request_;
  kernels::StepParameters step_;
  int step_count_ = 0;
};

// The metric by HMC, and then the step size.
AdaptationSchedule make_step_size_schedule(StepSizeRequest request);

}  // namespace manychain
