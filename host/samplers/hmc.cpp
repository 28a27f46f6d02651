// Hamiltonian Monte Carlo with a fixed number of leapfrog steps.
#include <cmath>
#include <numbers>

#include "host/samplers/continuous_sampler.hpp"
#include "host/samplers/metric_adapter.hpp"
#include "host/samplers/reduced_force_adapter.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

using kernels::HmcParameters;
using kernels::Integrator;

// Halves the time of a leapfrog step, and multiplies their number by `leapfrog_growth`.
HmcParameters halve_step_time(HmcParameters parameters, std::uint32_t leapfrog_growth) {
  parameters.step_size = parameters.compute_step_size(parameters.get_step_time() / 2);
  parameters.leapfrog_step_count *= leapfrog_growth;
  parameters.max_gradient_norm *= 2;
  if (parameters.integrator == Integrator::surrogate) parameters.integrator = Integrator::rotation;
  return parameters;
}

// Gives a rotating sampler plain first steps, short enough for a normal target, that go as far as its
// trajectory.
class EntryAdapter final : public Adapter {
 public:
  void finalize(Adaptation& adaptation) override {
    auto parameters = to_struct<HmcParameters>(adaptation.sampler.parameters);
    if (!parameters.rotates()) return;
    const double time = parameters.integrator == Integrator::surrogate
                            ? std::numbers::pi / 2
                            : parameters.get_step_time() * parameters.leapfrog_step_count;
    const double step_count =
        std::ceil(time / std::min(parameters.get_step_time(), get_max_entry_step_size(adaptation.model)));
    parameters.entry_step_count = entry_transition_count;
    parameters.entry_step_size = time / step_count;
    parameters.entry_leapfrog_step_count = static_cast<std::uint32_t>(step_count);
    adaptation.sampler.parameters = to_keyed(parameters);
  }
};

class HmcSampler final : public ContinuousSampler {
 public:
  explicit HmcSampler(const SamplerArguments& arguments) : ContinuousSampler(arguments) {
    OptionReader& options = arguments.options;
    request_.step_size = read_step_size(options);
    request_.leapfrog_step_count = options.read_integer("leapfrog", 1, max_leapfrog_step_count);
    request_.jitter = options.read_number("jitter", 0, 1).value_or(request_.jitter);
    const std::optional<std::string> integrator = options.read_choice("integrator", {"rotation", "leapfrog"});
    const bool rotates = integrator ? integrator == "rotation" : should_rotate(request_.step_size, arguments);
    request_.integrator = rotates ? Integrator::rotation : Integrator::leapfrog;
    uses_reduced_force_ =
        options.read_choice("force", {"exact", "reduced"}).transform([](const std::string& force) {
          return force == "reduced";
        });
    traits_.is_step_size_adapted = !request_.step_size;
    traits_.has_exact_gradient_cache = true;
  }

  DeviceModel upload(const Coordinates& coordinates, const Device& device,
                     Precision precision) const override {
    DeviceModel uploaded = ContinuousSampler::upload(coordinates, device, precision);
    if (!may_reduce_force(precision)) return uploaded;
    return continuous_model_.add_reduced_force(uploaded, device).value_or(uploaded);
  }

  SamplerParameters halve_step_size(const SamplerParameters& keyed) const override {
    const auto parameters = to_struct<HmcParameters>(keyed);
    if (parameters.leapfrog_step_count > max_leapfrog_step_count / 2) return keyed;
    return to_keyed(halve_step_time(parameters, request_.leapfrog_step_count ? 1 : 2));
  }

  std::optional<SamplerParameters> get_probe_parameters(const SamplerParameters& keyed) const override {
    return to_keyed(halve_step_time(halve_step_time(to_struct<HmcParameters>(keyed), 2), 2));
  }

  void report_parameters(const SamplerParameters& keyed, KernelRun& run) const override {
    Sampler::report_parameters(keyed, run);
    const auto parameters = to_struct<HmcParameters>(keyed);
    run.leapfrog_steps = parameters.leapfrog_step_count;
    run.integrator =
        std::array{"leapfrog", "rotation", "surrogate"}.at(std::to_underlying(parameters.integrator));
    run.uses_reduced_force = parameters.uses_reduced_force;
  }

  std::string explain_slow_mixing(const std::vector<std::uint32_t>& tracked) const override {
    if (has_options()) return ContinuousSampler::explain_slow_mixing(tracked);
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): the default sampler has no other to recommend
    return Sampler::explain_slow_mixing(tracked);
  }

 private:
  bool has_options() const { return !get_spec().options.empty(); }
  bool may_reduce_force(Precision precision) const {
    return precision == Precision::mixed && uses_reduced_force_ != false;
  }

  AdaptationSchedule make_schedule(Adaptation& adaptation) const override {
    const Preparation& preparation = adaptation.preparation;
    TrajectoryRequest request = request_;
    request.step_size = get_fixed_step_size(request.step_size, preparation);
    if (preparation.skips_adaptation) request.leapfrog_step_count = 3;
    AdaptationSchedule schedule;
    if (request.step_size && request.leapfrog_step_count) {
      adaptation.sampler.parameters = to_keyed(HmcParameters{
          {*request.step_size, request.jitter}, *request.leapfrog_step_count, request.integrator});
    } else {
      schedule.push_back(std::make_unique<MetricAdapter>(
          request, preparation.may_retry && !has_options() && get_model().description().is_log_concave));
    }
    if (!request.step_size) schedule.push_back(std::make_unique<EntryAdapter>());
    // The reduced force differs by device, so the self-test omits it. The adapter has a test of its own.
    if (may_reduce_force(preparation.precision) && !preparation.skips_adaptation)
      schedule.push_back(std::make_unique<ReducedForceAdapter>(uses_reduced_force_ == true));
    return schedule;
  }

  TrajectoryRequest request_;
  std::optional<bool> uses_reduced_force_;
};

const SamplerRegistration<HmcSampler> hmc_registration("hmc");

}  // namespace
}  // namespace manychain
