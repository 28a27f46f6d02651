#include "host/models/site_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t min_parallel_run_length = 8;

std::vector<std::uint32_t> make_index_range(std::uint32_t count) {
  std::vector<std::uint32_t> numbers(count);
  std::ranges::iota(numbers, 0);
  return numbers;
}

}  // namespace

kernels::SiteData make_site_layout(std::uint32_t site_count, std::uint32_t max_cardinality,
                                   std::uint32_t extra_words) {
  const auto bits = std::bit_ceil(static_cast<std::uint32_t>(std::bit_width(max_cardinality - 1)));
  return {site_count, max_cardinality, static_cast<std::uint32_t>(std::countr_zero(bits)), extra_words};
}

DeviceBuffer upload_in_precision(const std::vector<double>& numbers, const Device& device,
                                 Precision precision) {
  if (precision == Precision::full_double) return {device, numbers};
  return {device, std::vector<float>(numbers.begin(), numbers.end())};
}

const EliminationTree& SiteModel::plan_solution(const InferencePlans& plans, const SolveRequest& request) {
  request.monitor.begin("elimination order");
  const EliminationTree& tree =
      plans.require_tree(JunctionTree::estimate_bytes, request.max_bytes,
                         fmt::format("use {} for estimates", format_command("sample")), request.monitor);
  request.on_plan(describe_tree(tree, JunctionTree::estimate_bytes(tree)), tree.entry_count);
  request.monitor.begin("junction tree");
  return tree;
}

DeviceModel SiteModel::upload(const ScanPlan& plan, const ConditionalRequest& request, const Device& device,
                              Precision precision) const {
  const DeviceBuffer order(device, plan.order);
  kernels::SiteData layout = layout_;
  layout.scan = plan.scan;
  layout.order = order.data<std::uint32_t>();
  DeviceBuffer run_ends;
  if (device.has_size_classes && !request.has_density && plan.scan == kernels::Scan::fixed_order) {
    const std::vector<std::uint32_t> ends = find_run_ends(plan.order);
    std::uint32_t run_count = 1;
    for (std::uint32_t position = ends.front(); position < get_site_count(); position = ends[position])
      ++run_count;
    layout.mean_run_length = get_site_count() / run_count;
    if (layout.mean_run_length >= min_parallel_run_length) run_ends = DeviceBuffer(device, ends);
    layout.run_ends = run_ends.data<std::uint32_t>();
  }
  DeviceModel model = upload_tables(layout, request, device, precision);
  model.buffers.append_range(std::array{order, run_ends});
  return model;
}

std::vector<std::uint32_t> SiteModel::find_run_ends(const std::vector<std::uint32_t>& order) const {
  std::vector<std::uint32_t> positions = make_index_range(get_site_count());
  for (std::uint32_t position = 0; position < order.size(); ++position) positions[order[position]] = position;
  std::vector<std::uint32_t> ends(get_site_count(), get_site_count());
  for_each_neighbour([&](std::uint32_t site, std::uint32_t neighbour) {
    if (positions[neighbour] > positions[site])
      ends[positions[site]] = std::min(ends[positions[site]], positions[neighbour]);
  });
  for (std::uint32_t position = get_site_count() - 1; position > 0; --position)
    ends[position - 1] = std::min(ends[position - 1], ends[position]);
  return ends;
}

std::vector<std::uint32_t> SiteModel::sort_sites_by_colour() const {
  const std::vector<std::uint32_t> colour = compute_colours();
  std::vector<std::uint32_t> order = make_index_range(get_site_count());
  std::ranges::stable_sort(order, {}, [&](std::uint32_t site) { return colour[site]; });
  return order;
}

std::vector<std::string> SiteModel::get_parameter_names() const {
  return std::ranges::to<std::vector>(
      std::views::transform(list_named_values(Assignment(get_site_count())), &NamedValue::name));
}

std::vector<double> SiteModel::unconstrain(std::vector<double> values) const {
  Assignment max_values(get_site_count());
  for (std::uint32_t site = 0; site < get_site_count(); ++site) max_values[site] = get_cardinality(site) - 1;
  Assignment assignment;
  // The two limits are equal for exactly the variables that are not sites.
  for (const auto& [value, low, high] : std::views::zip(
           values, list_named_values(Assignment(get_site_count())), list_named_values(max_values))) {
    if (value < low.value || value > high.value || value != std::floor(value)) {
      throw InputError(fmt::format("{} is {}, but must be {}", quote(low.name), value,
                                   low.value == high.value
                                       ? fmt::format("its observed or only value, {}", low.value)
                                       : fmt::format("an integer from 0 to {}", high.value)));
    }
    if (low.value < high.value) assignment.push_back(static_cast<std::uint32_t>(value));
  }
  if (std::isinf(log_density(assignment))) throw InputError("this state of 'x' has probability zero");
  return {assignment.begin(), assignment.end()};
}

Start SiteModel::encode_start(const Assignment& values) const {
  std::vector<std::uint32_t> words(layout_.get_site_word_count());
  for (std::uint32_t site = 0; site < get_site_count(); ++site)
    words[layout_.get_word_index(site)] |= values[site] << layout_.get_bit_shift(site);
  Start start;
  for (const std::uint32_t word : words) start.push_back(kernels::convert<double>(word));
  for (const std::vector<double>& part : {get_extra_words(values), compute_measures(values)})
    start.append_range(part);
  return start;
}

}  // namespace manychain
