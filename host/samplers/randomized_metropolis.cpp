// Randomized Metropolis-Hastings.
#include "kernels/samplers/randomized_metropolis.hpp"

#include <cmath>

#include "host/samplers/continuous_sampler.hpp"
#include "host/samplers/registry.hpp"
#include "host/samplers/step_size_adapter.hpp"

namespace manychain {
namespace {

// Wider proposals are nearly independent ones, which stall in any tail that is heavier than a normal's.
constexpr double max_randomized_step_size = 0.95;

class RandomizedMetropolisSampler final : public ContinuousSampler {
 public:
  explicit RandomizedMetropolisSampler(const SamplerArguments& arguments)
      : ContinuousSampler(arguments),
        step_size_(read_step_size(arguments.options)),
        ascent_step_count_(arguments.options.read_integer("ascent-steps", 1, 1000).value_or(2)),
        learning_rate_(arguments.options.read_number("learning-rate", 0, 1e6)),
        noise_(arguments.options.read_number("noise", 0, 1e6)) {}

 private:
  // On a standard normal, an ascent that shrinks x by sqrt(1 - step_size^2) makes the proposal keep the
  // target. Its noise then causes all the rejections, and is sized to cause about one in six.
  SamplerParameters derive_parameters(double step_size) const {
    const double step_count = ascent_step_count_;
    const double shrinkage = std::sqrt(1 - std::pow(std::min(step_size, max_randomized_step_size), 2));
    return to_keyed(kernels::RandomizedMetropolisParameters{
        {step_size},
        ascent_step_count_,
        learning_rate_.value_or(1 - std::pow(shrinkage, 1 / step_count)),
        noise_.value_or(0.3 * step_size / std::sqrt(get_model().description().dimension * step_count))});
  }

  AdaptationSchedule make_schedule(Adaptation& adaptation) const override {
    const std::optional<double> fixed = get_fixed_step_size(step_size_, adaptation.preparation);
    adaptation.sampler.parameters = derive_parameters(fixed.value_or(max_randomized_step_size));
    if (fixed) return {};
    return make_step_size_schedule(
        {.parameters = adaptation.sampler.parameters,
         .goal = {0.6, 2},
         .max_step_size = max_randomized_step_size,
         .clips_gradient = true,
         .derive_parameters = [this](double size) { return derive_parameters(size); }});
  }

  std::optional<double> step_size_;
  std::uint32_t ascent_step_count_;
  std::optional<double> learning_rate_;
  std::optional<double> noise_;
};

const SamplerRegistration<RandomizedMetropolisSampler> randomized_registration("randomized-metropolis");

}  // namespace
}  // namespace manychain
