#include "host/samplers/block_tables.hpp"

#include <algorithm>
#include <ranges>

#include "kernels/exec/lookup.hpp"

namespace manychain {
namespace {

// Factors are summed in advance while their slice stays small beside the clique's table. Each entry of a
// slice takes a gather, and each input a load for every entry of the clique.
constexpr double max_slice_fraction = 1.0 / 8;
constexpr double max_merged_entry_count = 1024;

class BlockTabulator {
 public:
  BlockTabulator(const SiteModel& model, double min_log_weight)
      : model_(model), graph_(model.get_plans().get_graph()), min_log_weight_(min_log_weight) {}

  void add_block(const EliminationTree& tree) {
    kernels::Block block{{get_end(slices_), 0}, {get_end(cliques_), 0}};
    next_slot_ = 0;
    for (std::size_t clique = 0; clique < tree.size(); ++clique)
      add_clique(tree, clique, block.cliques.begin);
    block.slices.end = get_end(slices_);
    block.cliques.end = get_end(cliques_);
    blocks_.push_back(block);
    slot_count_ = std::max(slot_count_, next_slot_);
    row_count_ += tree.row_count;
  }

  void upload(const UploadRequest& request, DeviceModel& model) {
    const Device& device = request.device;
    log_weights_.resize(log_weights_.size() + kernels::table_padding);
    model.tables.blocks = {
        model.add_buffer(device, blocks_),
        get_end(blocks_),
        slot_count_,
        static_cast<std::uint32_t>(1 + row_count_ / (1 + get_end(cliques_))),
        model.add_buffer(device, slices_),
        model.add_buffer(device, cliques_),
        model.add_buffer(device, inputs_),
        model.add_buffer(device, neighbours_),
        model.add_buffer(device, row_slots_),
        model.buffers.emplace_back(upload_in_precision(log_weights_, device, request.precision))
            .data<void>()};
  }

 private:
  using Variables = std::vector<std::uint32_t>;

  // Factors that are summed in one table. Its scope is the cutset's variables, and then the free ones.
  struct FactorGroup {
    Variables cutset{};
    Variables free{};  // in elimination order
    std::vector<std::uint32_t> factors{};
  };

  template <class T>
  static std::uint32_t get_end(const std::vector<T>& items) {
    return narrow_table_offset(items.size());
  }

  kernels::IndexRange allocate_slots(double count) {
    return {next_slot_, next_slot_ = narrow_table_offset(next_slot_ + static_cast<std::size_t>(count))};
  }

  FactorGroup add_factor(FactorGroup group, const EliminationTree& tree, std::uint32_t factor) const {
    for (const std::uint32_t variable : graph_.scopes[factor]) {
      Variables& part = tree.cliques[variable] == EliminationTree::no_clique ? group.cutset : group.free;
      if (!std::ranges::contains(part, variable)) part.push_back(variable);
    }
    std::ranges::sort(group.free, {}, [&](std::uint32_t variable) { return tree.cliques[variable]; });
    group.factors.push_back(factor);
    return group;
  }

  std::vector<FactorGroup> group_factors(const EliminationTree& tree, std::size_t clique) const {
    constexpr std::size_t max_searched_group_count = 8;
    const double max_slice_size = max_slice_fraction * graph_.count_states(tree.separators[clique]) *
                                  graph_.cardinalities[tree.variables[clique]];
    const auto count_entries = [&](const FactorGroup& group) {
      return graph_.count_states(group.cutset) * graph_.count_states(group.free);
    };
    std::vector<FactorGroup> groups;
    for (const std::uint32_t factor : tree.factors[clique]) {
      const FactorGroup single = add_factor({}, tree, factor);
      const auto try_merge = [&](FactorGroup& group) {
        FactorGroup merged = add_factor({group.cutset, group.free}, tree, factor);
        const double slice_size = graph_.count_states(merged.free);
        if (slice_size > std::max({max_slice_size, graph_.count_states(group.free),
                                   graph_.count_states(single.free)}) ||
            count_entries(merged) >
                std::max({max_merged_entry_count, count_entries(group), count_entries(single)}))
          return false;
        group.cutset = std::move(merged.cutset);
        group.free = std::move(merged.free);
        group.factors.push_back(factor);
        return true;
      };
      if (std::ranges::none_of(groups | std::views::reverse | std::views::take(max_searched_group_count),
                               try_merge))
        groups.push_back(single);
    }
    return groups;
  }

  // Each slice has a largest entry of 0, where float is most accurate.
  kernels::IndexRange add_slice(const FactorGroup& group) {
    Variables scope = group.cutset;
    scope.append_range(group.free);
    std::vector<double> table(static_cast<std::size_t>(graph_.count_states(scope)));
    for (const std::uint32_t factor : group.factors) {
      graph_.list_offsets(scope, graph_.scopes[factor], offsets_);
      for (auto&& [entry, offset] : std::views::zip(table, offsets_))
        entry += std::max(graph_.log_weights[factor][offset], min_log_weight_);
    }
    const double slice_size = graph_.count_states(group.free);
    for (const auto slice : table | std::views::chunk(static_cast<std::ptrdiff_t>(slice_size))) {
      const double largest = std::ranges::max(slice);
      for (double& entry : slice) entry -= largest;
    }
    const std::uint32_t first_entry = get_end(log_weights_);
    log_weights_.append_range(table);
    slices_.push_back({{first_entry, get_end(log_weights_)},
                       append_neighbours(model_, group.cutset, scope, 1, neighbours_),
                       allocate_slots(slice_size)});
    return slices_.back().slots;
  }

  void add_clique(const EliminationTree& tree, std::size_t clique, std::uint32_t first_clique) {
    const std::uint32_t site = tree.variables[clique];
    const Scope separator = tree.separators[clique];
    const std::vector<FactorGroup> groups = group_factors(tree, clique);
    const std::size_t input_count = groups.size() + tree.children[clique].size();
    const double row_count = separator.empty() ? 0 : graph_.count_states(separator);
    const std::uint32_t first_input = get_end(inputs_);
    const std::uint32_t first_row_slot = get_end(row_slots_);
    row_slots_.resize(
        narrow_table_offset(first_row_slot + static_cast<std::size_t>(row_count) * input_count));
    const auto add_input = [&](Scope scope, kernels::IndexRange slots) {
      graph_.list_offsets(separator, scope, offsets_);
      for (std::size_t row = 0; row < static_cast<std::size_t>(row_count); ++row)
        row_slots_[first_row_slot + row * input_count + inputs_.size() - first_input] =
            static_cast<std::uint32_t>(slots.begin + offsets_[row]);
      inputs_.push_back({slots.begin, static_cast<std::uint32_t>(graph_.get_stride(scope, site)),
                         append_neighbours(model_, scope.subspan(1), scope, 1, neighbours_)});
    };
    for (const FactorGroup& group : groups) add_input(group.free, add_slice(group));
    for (const std::uint32_t child : tree.children[clique])
      add_input(tree.separators[child], cliques_[first_clique + child].message_slots);
    cliques_.push_back({site,
                        graph_.cardinalities[site],
                        {first_input, get_end(inputs_)},
                        allocate_slots(row_count),
                        first_row_slot});
  }

  const SiteModel& model_;
  const PrunedGraph& graph_;
  double min_log_weight_;
  std::uint32_t next_slot_ = 0;
  std::uint32_t slot_count_ = 0;
  double row_count_ = 0;
  std::vector<std::size_t> offsets_;

  std::vector<kernels::Block> blocks_;
  std::vector<kernels::BlockSlice> slices_;
  std::vector<kernels::BlockClique> cliques_;
  std::vector<kernels::BlockInput> inputs_;
  std::vector<kernels::GraphNeighbour> neighbours_;
  std::vector<std::uint32_t> row_slots_;
  std::vector<double> log_weights_;
};

}  // namespace

void upload_blocks(const SiteModel& site_model, std::span<const EliminationTree> blocks,
                   double min_log_weight, const UploadRequest& request, DeviceModel& model) {
  BlockTabulator tabulator(site_model, std::max(min_log_weight, kernels::BlockTables::min_log_weight));
  for (const EliminationTree& block : blocks) {
    tabulator.add_block(block);
    request.monitor.check();
  }
  tabulator.upload(request, model);
}

}  // namespace manychain
