// Blocked Gibbs on a discrete model.
#include <fmt/format.h>

#include <algorithm>

#include "host/samplers/block_tables.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t max_blocked_site_count = 1 << 20;
constexpr double max_block_row_count = 1 << 24;  // each takes 4 bytes for every chain that is running
constexpr double default_entry_count = 1 << 20;

// It must hold one site's values, and falls for a large model.
std::uint32_t choose_max_table_size(const SiteModel& model, double preferred) {
  return std::max(
      model.get_max_cardinality(),
      static_cast<std::uint32_t>(std::clamp(default_entry_count / model.get_site_count(), 16.0, preferred)));
}

class BlockedGibbsSampler final : public DiscreteSampler {
 public:
  explicit BlockedGibbsSampler(const SamplerArguments& arguments) : DiscreteSampler(arguments) {
    const std::uint32_t max_table_size =
        arguments.options.read_integer("max-table", site_model_.get_max_cardinality(), 1 << 24)
            .value_or(choose_max_table_size(site_model_, 1024));
    if (site_model_.get_site_count() > max_blocked_site_count)
      arguments.spec.throw_input_error(fmt::format("the model has {} sites, and the limit is {}",
                                                   site_model_.get_site_count(), max_blocked_site_count));
    blocks_ = site_model_.get_plans().find_blocks(max_table_size, arguments.monitor);
    double entry_count = 0;
    for (const EliminationTree& block : blocks_) {
      if (block.row_count > max_block_row_count) {
        arguments.spec.throw_input_error(
            fmt::format("a block's messages have {:.3g} entries, and the limit is {:.3g}; lower max-table",
                        block.row_count, max_block_row_count));
      }
      entry_count += block.entry_count / static_cast<double>(blocks_.size());
    }
    traits_.cost = {static_cast<std::uint32_t>(blocks_.size()),
                    0.5e-9 * entry_count + 15e-9 * site_model_.get_site_count()};
    traits_.is_time_homogeneous = blocks_.size() == 1;
    traits_.updates_many_sites = true;
  }

  static std::vector<DefaultProposal> propose_defaults(const DefaultContext& context) {
    const auto& model = dynamic_cast<const SiteModel&>(context.model);
    if (model.get_coupling_regime() != CouplingRegime::unknown ||
        model.get_site_count() > max_blocked_site_count)
      return {};
    const auto make_options = [&](double size) {
      return fmt::format(":max-table={}", choose_max_table_size(model, size));
    };
    std::vector<DefaultProposal> proposals{{DefaultRole::candidate, make_options(64)}};
    if (model.has_joint_zeros())
      proposals.push_back(
          {DefaultRole::fallback, make_options(1024), "zeros in the tables tie variables together"});
    return proposals;
  }

  std::string explain_slow_mixing(const std::vector<std::uint32_t>& tracked) const override {
    return get_model().find_obstacle(tracked).is_multimodality
               ? "The cutsets hold the chains in some of the model's modes. Try a larger max-table, or the "
                 "kernel parallel-tempering."
               : "";
  }

 private:
  DeviceModel upload_tables(const UploadRequest& request) const override {
    DeviceModel model = upload_density(request);
    upload_domains(site_model_.get_plans().get_graph(), request.device, model);
    upload_blocks(site_model_, blocks_, request.is_tempered ? site_model_.get_soft_log_weight() : -infinity,
                  request, model);
    return model;
  }

  std::span<const EliminationTree> blocks_;
};

const SamplerRegistration<BlockedGibbsSampler> blocked_gibbs_registration("blocks");

}  // namespace
}  // namespace manychain
