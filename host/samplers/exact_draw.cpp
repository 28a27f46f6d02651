// Independent draws from a discrete model, by a junction tree.
#include <fmt/format.h>

#include <ranges>

#include "host/inference/junction_tree.hpp"
#include "host/samplers/discrete_sampler.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

constexpr double max_threshold_count = 0x1p31 - 1;

// The default takes a tree that needs about a tenth of the time limit at most, or is not much larger than the
// model.
constexpr double default_entries_per_second = 2e7;
constexpr double default_entries_per_model_entry = 16;

// The thresholds exist twice while they are uploaded, and then the messages no longer do.
double estimate_draw_bytes(const EliminationTree& tree) {
  const double threshold_bytes = sizeof(std::uint32_t) * (tree.entry_count - tree.row_count);
  return threshold_bytes + std::max(threshold_bytes, sizeof(double) * tree.row_count);
}

bool has_addressable_thresholds(const EliminationTree& tree) {
  return tree.entry_count - tree.row_count <= max_threshold_count;
}

class ExactSampler final : public DiscreteSampler {
 public:
  explicit ExactSampler(const SamplerArguments& arguments)
      : DiscreteSampler(arguments),
        tree_(site_model_.get_plans().require_tree(
            estimate_draw_bytes,
            get_tree_memory_limit(arguments.options.read_number("memory-limit", 1e-6, 1e9)),
            "use the kernel blocked-gibbs, or the default one", arguments.monitor)) {
    if (!has_addressable_thresholds(tree_)) {
      arguments.spec.throw_input_error(
          fmt::format("the junction tree needs {}, past the limit of 2^31 thresholds",
                      describe_tree(tree_, estimate_draw_bytes(tree_))));
    }
    traits_.cost = {
        1, 2e-9 * site_model_.get_site_count() + 1e-10 * static_cast<double>(tree_.separators.items.size()),
        true};
  }

  static std::vector<DefaultProposal> propose_defaults(const DefaultContext& context) {
    const auto& model = dynamic_cast<const SiteModel&>(context.model);
    if (model.get_coupling_regime() != CouplingRegime::unknown) return {};
    const EliminationTree* const tree = model.get_plans().find_tree(context.monitor);
    if (tree == nullptr) return {};
    const auto model_entry_count =
        static_cast<double>(model.get_plans().get_graph().log_weights.items.size());
    const double bytes = estimate_draw_bytes(*tree);
    if (tree->entry_count > std::max(default_entries_per_second * context.time_limit,
                                     default_entries_per_model_entry * model_entry_count) ||
        bytes > get_tree_memory_limit({}) || !has_addressable_thresholds(*tree))
      return {};
    return {{DefaultRole::conclusive, "", "a junction tree takes " + describe_tree(*tree, bytes)}};
  }

  std::string explain_slow_mixing(const std::vector<std::uint32_t>& /*tracked*/) const override { return ""; }

 private:
  DeviceModel upload_tables(const UploadRequest& request) const override {
    const PrunedGraph& graph = site_model_.get_plans().get_graph();
    std::vector<kernels::ExactSite> sites(tree_.size());
    std::vector<kernels::GraphNeighbour> neighbours;
    std::uint32_t threshold_count = 0;
    for (const auto& [index, site] : std::views::enumerate(sites)) {
      const std::size_t clique = tree_.size() - 1 - index;
      const Scope separator = tree_.separators[clique];
      const std::uint32_t row_size = graph.cardinalities[tree_.variables[clique]] - 1;
      site = {tree_.variables[clique],
              row_size + 1,
              append_neighbours(site_model_, separator, separator, row_size, neighbours),
              {threshold_count,
               threshold_count + row_size * static_cast<std::uint32_t>(graph.count_states(separator))}};
      threshold_count = site.thresholds.end;
    }
    const std::vector<std::uint32_t> thresholds = compute_thresholds(sites, threshold_count, request);

    DeviceModel model = upload_density({request.device, Precision::full_double, request.monitor});
    upload_domains(graph, request.device, model);
    model.tables.exact = {model.add_buffer(request.device, sites), narrow_table_offset(sites.size()),
                          model.add_buffer(request.device, neighbours),
                          model.add_buffer(request.device, thresholds)};
    return model;
  }

  std::vector<std::uint32_t> compute_thresholds(const std::vector<kernels::ExactSite>& sites,
                                                std::size_t count, const UploadRequest& request) const {
    JunctionTree inference(site_model_.get_plans().get_graph(), tree_, *request.device.workers,
                           request.monitor);
    site_model_.require_positive_mass(inference.get_log_partition());
    std::vector<std::uint32_t> thresholds(count);
    inference.for_each_conditional(
        [&](std::size_t clique, std::size_t first_row, const CliqueProduct::Block& block) {
          const kernels::ExactSite& site = sites[tree_.size() - 1 - clique];
          std::uint32_t* threshold = &thresholds[site.thresholds.begin + first_row * (site.rank_count - 1)];
          for (Eigen::Index row = 0; row < block.rows(); ++row) {
            double rounded_mass = 0.5;
            for (Eigen::Index rank = 0; rank + 1 < block.cols(); ++rank)
              *threshold++ = static_cast<std::uint32_t>(rounded_mass += 0x1p31 * block(row, rank));
          }
        });
    return thresholds;
  }

  const EliminationTree& tree_;
};

const SamplerRegistration<ExactSampler> exact_registration("junction-tree");

}  // namespace
}  // namespace manychain
