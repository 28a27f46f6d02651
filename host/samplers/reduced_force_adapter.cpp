#include "host/samplers/reduced_force_adapter.hpp"

#include "kernels/samplers/hmc.hpp"

namespace manychain {
namespace {

constexpr double max_acceptance_loss = 0.005;

bool lowers_acceptance(DeviceSampler hmc, Adaptation& adaptation) {
  auto parameters = to_struct<kernels::HmcParameters>(hmc.parameters);
  parameters.entry_step_count = 0;
  const auto measure_acceptance = [&](bool uses_reduced_force) -> Eigen::ArrayXd {
    parameters.uses_reduced_force = uses_reduced_force;
    hmc.parameters = to_keyed(parameters);
    const ChainTable acceptance =
        adaptation.run_trial_step(hmc).read_sums(kernels::SumLayout::acceptance_slot);
    return Eigen::ArrayXd::Map(acceptance.column(0).data(), std::ssize(acceptance.column(0)));
  };
  const Eigen::ArrayXd losses = measure_acceptance(false) - measure_acceptance(true);
  // Long trajectories amplify any rounding, and then the two steps differ at random.
  const double standard_error = (losses - losses.mean()).matrix().norm() / static_cast<double>(losses.size());
  return losses.mean() - 2 * standard_error > max_acceptance_loss;
}

}  // namespace

void ReducedForceAdapter::finalize(Adaptation& adaptation) {
  auto parameters = to_struct<kernels::HmcParameters>(adaptation.sampler.parameters);
  if (parameters.leapfrog_step_count < 2) return;  // the trajectory has no interior points
  const Preparation& preparation = adaptation.preparation;
  const std::optional<DeviceModel> model =
      adaptation.model.add_reduced_force(adaptation.sampler.model, preparation.device);
  if (!model) return;
  parameters.uses_reduced_force = true;
  DeviceSampler reduced{adaptation.sampler.entry, adaptation.sampler.group_width, *model,
                        to_keyed(parameters)};
  if (is_required_ || !lowers_acceptance(reduced, adaptation)) adaptation.sampler = std::move(reduced);
}

}  // namespace manychain
