// The No-U-Turn sampler: its options, and the adaptation of its step size.
#include "kernels/samplers/nuts.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/samplers/continuous_sampler.hpp"
#include "host/samplers/registry.hpp"
#include "host/samplers/step_size_adapter.hpp"

namespace manychain {
namespace {

using kernels::NutsParameters;

// A quarter turn. On a standard normal, a trajectory of steps between 60 and 120 degrees ends after exactly
// three, so that no chain waits for another; longer steps would skip U-turns.
constexpr double max_rotating_step_size = 2;

NutsParameters halve_tree_step_size(NutsParameters parameters, bool doubles_max_length) {
  parameters.step_size /= 2;
  parameters.max_gradient_norm *= 2;
  if (doubles_max_length)
    parameters.max_depth = std::min(parameters.max_depth + 1, NutsParameters::depth_limit);
  return parameters;
}

// A trajectory's length doubles, and a group of chains waits for its longest one. So where the U-turn comes
// just after a doubling, a slightly longer step halves the cost. Each update tries one step size.
class TreeDepthAdapter final : public Adapter {
 public:
  explicit TreeDepthAdapter(double max_step_size) : max_step_size_(max_step_size) {}

  void initialize(Adaptation& adaptation) override {
    trial_ = to_struct<NutsParameters>(adaptation.sampler.parameters);
  }

  bool update(Adaptation& adaptation) override {
    if (trial_.step_size * growth > max_step_size_ && trial_count_ == 0) return false;
    const double cost = measure_cost(adaptation);
    if (cost < max_cost_) {
      adaptation.sampler.parameters = to_keyed(trial_);
      max_cost_ = trial_count_ == 0 ? max_cost_ratio * cost : cost;
    }
    trial_.step_size *= growth;
    return ++trial_count_ < 3 && trial_.step_size <= max_step_size_;
  }

 private:
  static constexpr double growth = 1.15;
  static constexpr double max_cost_ratio = 0.7;   // a smaller gain is not worth the risk of more divergences
  static constexpr std::size_t group_width = 32;  // a GPU's, so that every backend makes the same choice

  // The leapfrog steps that the groups take in one transition, over the squared acceptance. The square allows
  // for rejections that are concentrated in a tail, where they slow the mixing most.
  double measure_cost(Adaptation& adaptation) const {
    DeviceSampler sampler = adaptation.sampler;
    sampler.parameters = to_keyed(trial_);
    const ChainBatch chains = adaptation.run_trial_step(sampler);
    const ChainTable step_counts = chains.read_sums(chains.get_layout().statistic_slot(0));
    const ChainTable acceptances = chains.read_sums(kernels::SumLayout::acceptance_slot);
    double step_count = 0;
    for (const auto group : step_counts.column(0) | std::views::chunk(group_width))
      step_count += std::ranges::max(group);
    return step_count / std::pow(std::ranges::fold_left(acceptances.column(0), 0.0, std::plus()), 2);
  }

  double max_step_size_;
  NutsParameters trial_;
  int trial_count_ = 0;
  double max_cost_ = infinity;  // below which a trial is adopted
};

// Gives a rotating sampler plain first steps that are short enough for a normal target.
class NutsEntryAdapter final : public Adapter {
 public:
  void finalize(Adaptation& adaptation) override {
    auto parameters = to_struct<NutsParameters>(adaptation.sampler.parameters);
    parameters.entry_step_count = entry_transition_count;
    parameters.entry_step_size = std::min(parameters.step_size, get_max_entry_step_size(adaptation.model));
    adaptation.sampler.parameters = to_keyed(parameters);
  }
};

class NutsSampler final : public ContinuousSampler {
 public:
  explicit NutsSampler(const SamplerArguments& arguments)
      : ContinuousSampler(arguments),
        step_size_(read_step_size(arguments.options)),
        max_depth_(arguments.options.read_integer("max-depth", 1, NutsParameters::depth_limit)),
        jitter_(arguments.options.read_number("jitter", 0, 1).value_or(0.1)) {
    const std::optional<std::string> integrator =
        arguments.options.read_choice("integrator", {"rotation", "leapfrog"});
    rotates_ = integrator ? integrator == "rotation" : should_rotate(step_size_, arguments);
    traits_.is_step_size_adapted = !step_size_;
    traits_.has_exact_gradient_cache = true;
  }

  SamplerParameters halve_step_size(const SamplerParameters& keyed) const override {
    return to_keyed(halve_tree_step_size(to_struct<NutsParameters>(keyed), !max_depth_));
  }

  std::optional<SamplerParameters> get_probe_parameters(const SamplerParameters& keyed) const override {
    return to_keyed(halve_tree_step_size(halve_tree_step_size(to_struct<NutsParameters>(keyed), true), true));
  }

  void report_parameters(const SamplerParameters& keyed, KernelRun& run) const override {
    Sampler::report_parameters(keyed, run);
    run.integrator = rotates_ ? "rotation" : "leapfrog";
  }

 private:
  AdaptationSchedule make_schedule(Adaptation& adaptation) const override {
    const std::optional<double> fixed = get_fixed_step_size(step_size_, adaptation.preparation);
    NutsParameters parameters{
        {fixed.value_or(std::pow(get_model().description().dimension, -0.25)), jitter_}};
    parameters.max_depth =
        adaptation.preparation.skips_adaptation ? 3 : max_depth_.value_or(parameters.max_depth);
    parameters.rotates = rotates_;
    adaptation.sampler.parameters = to_keyed(parameters);
    if (fixed) return {};
    const double max_step_size = rotates_ ? max_rotating_step_size : infinity;
    AdaptationSchedule schedule = make_step_size_schedule({.parameters = adaptation.sampler.parameters,
                                                           .goal = {0.8, 2},
                                                           .max_step_size = max_step_size,
                                                           .clips_gradient = true});
    schedule.push_back(std::make_unique<TreeDepthAdapter>(max_step_size));
    if (rotates_) schedule.push_back(std::make_unique<NutsEntryAdapter>());
    return schedule;
  }

  std::optional<double> step_size_;
  std::optional<std::uint32_t> max_depth_;
  double jitter_;
  bool rotates_ = false;
};

const SamplerRegistration<NutsSampler> nuts_registration("nuts");

}  // namespace
}  // namespace manychain
