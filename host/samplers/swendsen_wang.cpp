// Swendsen-Wang on a discrete model with pairwise couplings.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/samplers/discrete_sampler.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t max_strip_count = 8;  // a block's warps
constexpr std::uint32_t min_strip_size = 64;

std::expected<CoupledModel, std::string> list_cluster_couplings(const SiteModel& model) {
  std::expected<CoupledModel, std::string> coupled = model.list_couplings();
  const auto is_negative = [](const Coupling& coupling) { return coupling.strength < 0; };
  if (coupled && model.get_max_cardinality() > 2 && std::ranges::any_of(coupled->couplings, is_negative))
    return std::unexpected("a coupling is negative, and the sites have more than 2 values");
  return coupled;
}

std::vector<kernels::ClusterEdge> list_cluster_edges(const std::vector<Coupling>& couplings,
                                                     std::size_t site_count) {
  const auto for_each_edge = [&](const auto& add) {
    for (const auto [first, second, strength] : couplings) {
      if (strength == 0) continue;
      const auto threshold =
          static_cast<std::uint32_t>(std::llround(-0x1p31 * std::expm1(-std::abs(strength))));
      add(std::max(first, second), {std::max(first, second), std::min(first, second), strength < 0 ? 1U : 0U,
                                    threshold, std::abs(strength)});
    }
  };
  return RaggedArray<kernels::ClusterEdge>::group_by_row(site_count, for_each_edge).items;
}

class SwendsenWangSampler final : public DiscreteSampler {
 public:
  explicit SwendsenWangSampler(const SamplerArguments& arguments) : DiscreteSampler(arguments) {
    std::expected<CoupledModel, std::string> coupled = list_cluster_couplings(site_model_);
    if (!coupled) arguments.spec.throw_input_error("clusters need Potts couplings, but " + coupled.error());
    coupled_ = std::move(*coupled);
    traits_.cost = {1, 1.5e-9 * static_cast<double>(site_model_.get_site_count() + coupled_.couplings.size() +
                                                    coupled_.fields.size())};
    traits_.updates_many_sites = true;
  }

  static std::vector<DefaultProposal> propose_defaults(const DefaultContext& context) {
    const auto& model = dynamic_cast<const SiteModel&>(context.model);
    if (model.get_coupling_regime() == CouplingRegime::ordering)
      return {{DefaultRole::conclusive, "", "the coupling is strong enough for large clusters"}};
    if (model.get_coupling_regime() == CouplingRegime::weak || !list_cluster_couplings(model)) return {};
    return {{DefaultRole::candidate, ""}};
  }

  std::string explain_slow_mixing(const std::vector<std::uint32_t>& /*tracked*/) const override {
    return "Clusters mix slowly under frustration, in a strong field, and at a first-order transition. Try "
           "the kernel parallel-tempering.";
  }

 private:
  DeviceModel upload_tables(const UploadRequest& request) const override {
    const std::uint32_t site_count = site_model_.get_site_count();
    const std::uint32_t strip_count =
        request.device.has_size_classes ? std::clamp(site_count / min_strip_size, 1U, max_strip_count) : 1;
    const std::uint32_t strip_size = ((site_count - 1) / (32 * strip_count) + 1) * 32;
    const std::vector<kernels::ClusterEdge> edges = list_cluster_edges(coupled_.couplings, site_count);
    std::vector<std::uint32_t> first_strip_edges;
    for (std::uint32_t site = 0; site < site_count + strip_size; site += strip_size)
      first_strip_edges.push_back(narrow_table_offset(
          std::ranges::lower_bound(edges, site, {}, &kernels::ClusterEdge::later_site) - edges.begin()));
    std::vector<std::uint32_t> crossing_edges;
    for (std::uint32_t index = 0; index < edges.size(); ++index) {
      if (edges[index].earlier_site / strip_size != edges[index].later_site / strip_size)
        crossing_edges.push_back(index);
    }

    DeviceModel model = upload_density(request);
    const Device& device = request.device;
    model.tables.clusters = {model.add_buffer(device, edges),
                             model.add_buffer(device, first_strip_edges),
                             narrow_table_offset(first_strip_edges.size() - 1),
                             strip_size,
                             model.add_buffer(device, crossing_edges),
                             narrow_table_offset(crossing_edges.size()),
                             coupled_.fields.empty() ? nullptr : model.add_buffer(device, coupled_.fields)};
    return model;
  }

  CoupledModel coupled_;
};

const SamplerRegistration<SwendsenWangSampler> swendsen_wang_registration("clusters");

}  // namespace
}  // namespace manychain
