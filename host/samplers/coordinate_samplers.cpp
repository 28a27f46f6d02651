// The samplers that update one coordinate of a normal target at a step.
#include "host/models/gaussian.hpp"
#include "host/samplers/continuous_sampler.hpp"
#include "host/samplers/registry.hpp"
#include "kernels/samplers/coordinate_updates.hpp"

namespace manychain {
namespace {

class CoordinateSampler : public Sampler {
 public:
  explicit CoordinateSampler(const SamplerArguments& arguments)
      : Sampler(arguments),
        dimension_(arguments.model.description().dimension),
        gaussian_(dynamic_cast<const GaussianModel&>(arguments.model)) {
    traits_.cost = {dimension_, 4e-9 + 0.4e-9 * dimension_};
    traits_.is_whitened = false;
  }

  PreparedSampler prepare(const Preparation& preparation) const final {
    DeviceSampler sampler = load(preparation.device, preparation.precision);
    sampler.model = gaussian_.upload_unwhitened();
    sampler.parameters = parameters_;
    return {sampler,
            overdisperse(gaussian_.correlate(draw_standard_normals(dimension_, preparation)), preparation),
            gaussian_.get_plain_coordinates()};
  }

  DeviceModel upload(const Coordinates& /*coordinates*/, const Device& /*device*/,
                     Precision /*precision*/) const final {
    return gaussian_.upload_unwhitened();
  }

  std::string explain_slow_mixing(const std::vector<std::uint32_t>& /*tracked*/) const final {
    return "Single coordinates creep along a strongly correlated direction. Try hmc.";
  }

 protected:
  kernels::CoordinateParameters read_scan(OptionReader& options) {
    const bool is_systematic = options.read_choice("scan", {"random", "systematic"}) == "systematic";
    traits_.is_time_homogeneous = !is_systematic;
    return {is_systematic};
  }

  std::uint32_t dimension_;
  SamplerParameters parameters_;

 private:
  const GaussianModel& gaussian_;
};

struct CoordinateGibbsSampler final : CoordinateSampler {
  explicit CoordinateGibbsSampler(const SamplerArguments& arguments) : CoordinateSampler(arguments) {
    parameters_ = to_keyed(read_scan(arguments.options));
  }
};

struct CoordinateMetropolisSampler final : CoordinateSampler {
  explicit CoordinateMetropolisSampler(const SamplerArguments& arguments) : CoordinateSampler(arguments) {
    constexpr double optimal_walk_size = 2.4;  // in one dimension
    OptionReader& options = arguments.options;
    kernels::CoordinateParameters parameters = read_scan(options);
    parameters.metropolis_coordinate_count =
        options.read_integer("metropolis", 0, dimension_).value_or((dimension_ + 1) / 2);
    const bool is_walk = options.read_choice("proposal", {"walk", "conditional"}) != "conditional";
    parameters.persistence = is_walk ? 1 : 0;
    parameters.step_size =
        options.read_number("step-size", 1e-6, 1e6).value_or(is_walk ? optimal_walk_size : 1);
    parameters_ = to_keyed(parameters);
  }
};

struct TemperedCoordinateSampler final : CoordinateSampler {
  explicit TemperedCoordinateSampler(const SamplerArguments& arguments) : CoordinateSampler(arguments) {
    parameters_ = to_keyed(read_tempering(arguments.options));
  }
};

const SamplerRegistration<CoordinateGibbsSampler> coordinate_gibbs_registration("coordinate-gibbs");
const SamplerRegistration<CoordinateMetropolisSampler> coordinate_metropolis_registration(
    "coordinate-metropolis");
const SamplerRegistration<TemperedCoordinateSampler> tempered_coordinate_registration("tempered-coordinates");

}  // namespace
}  // namespace manychain
