// Data augmentation, under the metric that whitens the parameters given the latent variables.
#include "host/samplers/continuous_sampler.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

class LatentGibbsSampler final : public ContinuousSampler {
 public:
  using ContinuousSampler::ContinuousSampler;

 private:
  AdaptationSchedule make_schedule(Adaptation& /*adaptation*/) const override { return {}; }

  Metric choose_metric(const Metric& mode, const Monitor& monitor) const override {
    return continuous_model_.compute_latent_metric(mode, monitor);
  }

  Eigen::MatrixXd get_draws(Adaptation& adaptation, const Metric& mode) const override {
    Metric centred = adaptation.coordinates.metric;
    centred.centre.setZero();
    return centred.whiten(mode.apply_linear_part(adaptation.get_draws()));
  }
};

const SamplerRegistration<LatentGibbsSampler> latent_gibbs_registration("latent-gibbs");

}  // namespace
}  // namespace manychain
