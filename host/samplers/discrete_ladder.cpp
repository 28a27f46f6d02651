// Parallel tempering on a discrete model.
#include <cmath>

#include "host/samplers/discrete_sampler.hpp"
#include "host/samplers/ladder_sampler.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

class DiscreteLadder final : public LadderSampler {
 public:
  explicit DiscreteLadder(const SamplerArguments& arguments)
      : LadderSampler(arguments,
                      1.5 * std::sqrt(dynamic_cast<const SiteModel&>(arguments.model).get_site_count())),
        site_model_(dynamic_cast<const SiteModel&>(arguments.model)),
        discrete_inner_(dynamic_cast<const DiscreteSampler&>(get_inner())) {
    traits_.updates_many_sites = true;
  }

  static std::vector<DefaultProposal> propose_defaults(const DefaultContext& context) {
    const auto& model = dynamic_cast<const SiteModel&>(context.model);
    if (model.get_coupling_regime() != CouplingRegime::unknown || model.has_joint_zeros()) return {};
    return {{DefaultRole::fallback, "", "the model has several modes"}};
  }

  PreparedSampler prepare(const Preparation& preparation) const override {
    PreparedSampler prepared{
        {}, discrete_inner_.draw_starts(preparation), site_model_.get_plain_coordinates()};
    prepared.sampler.model = upload_softened(preparation.device, preparation.precision, preparation.monitor);
    prepared.sampler.parameters = discrete_inner_.get_parameters();
    const LogDensityRange range = site_model_.get_log_density_range();
    double& log_partition = prepared.coordinates.ladder.log_partition_offset = range.tracked_offset;
    for (const std::uint32_t count : count_reference_values()) log_partition += std::log(count);
    add_tuned_ladder(prepared, 1 / (1 + range.uniform_sd), preparation);
    return prepared;
  }

 private:
  // For each site, those that the zeros do not exclude.
  std::vector<std::uint32_t> count_reference_values() const {
    if (site_model_.has_zeros()) return site_model_.get_plans().get_graph().cardinalities;
    std::vector<std::uint32_t> counts(site_model_.get_site_count());
    for (std::uint32_t site = 0; site < counts.size(); ++site)
      counts[site] = site_model_.get_cardinality(site);
    return counts;
  }

  DeviceModel upload_inner(const Coordinates& /*coordinates*/, const Device& device,
                           Precision precision) const override {
    return upload_softened(device, precision, Monitor());
  }

  DeviceModel upload_softened(const Device& device, Precision precision, const Monitor& monitor) const {
    DeviceModel model = discrete_inner_.upload_tables({device, precision, monitor, true});
    if (site_model_.has_zeros()) upload_domains(site_model_.get_plans().get_graph(), device, model);
    model.tables.domains.rank_counts = model.add_buffer(device, count_reference_values());
    return model;
  }

  const SiteModel& site_model_;
  const DiscreteSampler& discrete_inner_;
};

const SamplerRegistration<DiscreteLadder> discrete_ladder_registration("discrete-ladder");

}  // namespace
}  // namespace manychain
