// The samplers whose only parameters are a step size and its jitter: random walks under any acceptance rule,
// and proposals that state their own acceptance goal.
#include <fmt/format.h>

#include <cmath>

#include "host/samplers/continuous_sampler.hpp"
#include "host/samplers/registry.hpp"
#include "host/samplers/step_size_adapter.hpp"

namespace manychain {
namespace {

class ProposalSampler : public ContinuousSampler {
 public:
  explicit ProposalSampler(const SamplerArguments& arguments)
      : ContinuousSampler(arguments),
        step_size_(read_step_size(arguments.options)),
        jitter_(arguments.options.read_number("jitter", 0, 1).value_or(0)) {}

 protected:
  virtual StepSizeRequest make_request(SamplerParameters initial) const {
    // A user's proposal sees the true gradient.
    return {.parameters = std::move(initial),
            .goal = {get_entry().acceptance_goal, 2},
            .clips_gradient = !get_spec().is_user_header()};
  }

  std::optional<double> step_size_;
  double jitter_;

 private:
  AdaptationSchedule make_schedule(Adaptation& adaptation) const final {
    const std::optional<double> fixed = get_fixed_step_size(step_size_, adaptation.preparation);
    const double initial = fixed.value_or(2.38 / std::sqrt(get_model().description().dimension));
    adaptation.sampler.parameters = to_keyed(kernels::StepParameters{initial, jitter_});
    return fixed ? AdaptationSchedule()
                 : make_step_size_schedule(make_request(adaptation.sampler.parameters));
  }
};

class RandomWalkSampler final : public ProposalSampler {
 public:
  // Adapted walks have different proposals, which no theorem orders.
  explicit RandomWalkSampler(const SamplerArguments& arguments) : ProposalSampler(arguments) {
    if (step_size_) traits_.ordering_family = fmt::format("walk {} {}", *step_size_, jitter_);
  }

 private:
  // Any rule's best walk is near Metropolis's, and Barker's within 4%: Agrawal and others, arXiv:2104.02020.
  StepSizeRequest make_request(SamplerParameters initial) const override {
    return {.parameters = std::move(initial), .goal = {0.27, 1}, .substitute = "metropolis"};
  }
};

const SamplerRegistration<ProposalSampler> proposal_registration("proposal");
const SamplerRegistration<RandomWalkSampler> random_walk_registration("random-walk");

}  // namespace
}  // namespace manychain
