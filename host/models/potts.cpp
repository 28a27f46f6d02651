// The Potts model on a torus.
#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "host/core/spelling.hpp"
#include "host/models/site_model.hpp"
#include "kernels/exec/lookup.hpp"
#include "manychain/errors.hpp"
#include "manychain/models.hpp"

namespace manychain {
namespace {

constexpr double max_coupling = 1000;
constexpr double max_tabulated_coupling = 10;  // above it, weights are relative to the largest
constexpr double max_potts_entry_count = 1 << 26;
constexpr std::uint32_t max_sites_in_shared_memory = 1 << 16;

class PottsModel final : public SiteModel {
 public:
  explicit PottsModel(const PottsOptions& options)
      : data_{make_site_layout(options.rows * options.columns, options.values, options.values),
              options.columns, options.coupling,
              std::floor(std::pow(1.0 * options.rows * options.columns, 2) / options.values)},
        plans_([this] { return make_pruned_graph(false); }, is_too_wide()) {
    layout_ = data_;
    description_.name = description_.module = "potts";
    description_.notes.facts = {{"torus", fmt::format("{} x {}, {} values, coupling {}", options.rows,
                                                      options.columns, options.values, options.coupling)}};
    description_.quantities = {
        {"equal-neighbours", 0}, {"count-of-1s", 1}, {"sum-squared-counts", 2, data_.min_squared_counts}};
    description_.measured_count = 3;
    description_.step_seconds = 2e-9 + 0.3e-9 * options.values;
  }

  MixingObstacle find_obstacle(const std::vector<std::uint32_t>& /*tracked*/) const override {
    if (std::abs(data_.coupling) < 0.8 * get_critical_coupling()) return {};
    return {"At this coupling the model has several modes, which single-site kernels cross slowly or never.",
            get_coupling_regime() == CouplingRegime::ordering ? "Try the kernel swendsen-wang."
                                                              : "Try the kernel parallel-tempering.",
            true};
  }

  // With 2 values and even sides, a negative coupling is a positive one with every second site flipped.
  CouplingRegime get_coupling_regime() const override {
    if (std::abs(data_.coupling) < 0.6 * get_critical_coupling()) return CouplingRegime::weak;
    const bool is_bipartite = data_.column_count % 2 == 0 && get_row_count() % 2 == 0;
    return data_.coupling > 0 || (data_.max_cardinality == 2 && is_bipartite) ? CouplingRegime::ordering
                                                                              : CouplingRegime::unknown;
  }

  const InferencePlans& get_plans() const override { return plans_; }

  std::expected<CoupledModel, std::string> list_couplings() const override {
    CoupledModel model;
    model.couplings.reserve(std::size_t{2} * data_.site_count);
    for (std::uint32_t site = 0; site < data_.site_count; ++site) {
      const auto [right, left, below, above] = get_neighbours(site);
      for (const std::uint32_t neighbour : {left, above})
        model.couplings.push_back({site, neighbour, data_.coupling});
    }
    return model;
  }

  LogDensityRange get_log_density_range() const override {
    return {0, std::abs(data_.coupling) * std::sqrt(data_.site_count)};
  }

  std::vector<Setting> settings() const override {
    return {{"torus", fmt::format("{}x{}", get_row_count(), data_.column_count)},
            {"values", fmt::to_string(data_.max_cardinality), true},
            {"coupling", fmt::to_string(data_.coupling), true}};
  }

  std::uint32_t get_cardinality(std::uint32_t /*site*/) const override { return data_.max_cardinality; }

  double log_density(const Assignment& values) const override {
    return data_.coupling * count_equal_neighbours(values);
  }

  std::vector<double> compute_measures(const Assignment& values) const override {
    const std::vector<double> counts = count_values(values);
    return {count_equal_neighbours(values), counts[0],
            std::inner_product(counts.begin(), counts.end(), counts.begin(), -data_.min_squared_counts)};
  }

  // By symmetry, site 0 may be fixed at value 0. Each other site's marginal then gives the probability that
  // the two are equal, and all sites are alike.
  Solution solve(const SolveRequest& request) const override {
    const InferencePlans plans([this] { return make_pruned_graph(true); }, is_too_wide());
    const EliminationTree& tree = plan_solution(plans, request);
    JunctionTree inference(plans.get_graph(), tree, request.workers, request.monitor);
    const double log_partition = inference.get_log_partition() + std::log(data_.max_cardinality);
    JunctionTree::Solution solution = std::move(inference).solve();
    double equal_count = 0;
    for (std::uint32_t site = 0; site < data_.site_count; ++site) equal_count += solution.marginals[site][0];
    const auto [right, left, below, above] = get_neighbours(0);
    const double site_count = data_.site_count;
    return {log_partition,
            std::move(solution.mode),
            {site_count * (solution.marginals[right][0] + solution.marginals[below][0]),
             site_count / data_.max_cardinality, site_count * equal_count - data_.min_squared_counts},
            {}};
  }

  std::vector<NamedValue> list_named_values(const Assignment& values) const override {
    std::vector<NamedValue> variables;
    for (const std::uint32_t value : values)
      variables.push_back({fmt::format("x[{}]", variables.size()), static_cast<double>(value)});
    return variables;
  }

 private:
  std::uint32_t get_row_count() const { return data_.site_count / data_.column_count; }

  // The phase transition of the infinite lattice.
  double get_critical_coupling() const { return std::log1p(std::sqrt(data_.max_cardinality)); }

  // The tree width of a torus is at least twice its shorter side, less 1.
  bool is_too_wide() const {
    return std::pow(data_.max_cardinality, 2.0 * std::min(get_row_count(), data_.column_count) - 1) > 0x1p48;
  }

  PrunedGraph make_pruned_graph(bool fixes_first_site) const {
    const std::size_t cardinality = data_.max_cardinality;
    if (2.0 * data_.site_count * std::pow(cardinality, 2) > max_potts_entry_count)
      throw InputError(fmt::format("the tables of the torus's edges are past the limit of {} entries",
                                   max_potts_entry_count));
    std::vector<double> table(cardinality * cardinality);
    for (std::size_t value = 0; value < cardinality; ++value)
      table[value * (cardinality + 1)] = data_.coupling;
    FactorGraph graph{std::vector(data_.site_count, data_.max_cardinality), {}};
    const CoupledModel coupled = *list_couplings();
    for (const Coupling& coupling : coupled.couplings)
      graph.factors.push_back({{coupling.first, coupling.second}, table});
    if (fixes_first_site)
      graph.factors.emplace_back(Factor{{0}, std::vector(cardinality, -infinity)}).log_weights[0] = 0;
    return prune(graph).value();
  }

  DeviceModel upload_tables(const kernels::SiteData& layout, const ConditionalRequest& request,
                            const Device& device, Precision precision) const override {
    auto data = std::make_shared<kernels::PottsData>(data_);
    static_cast<kernels::SiteData&>(*data) = layout;
    data->has_weights = std::abs(data_.coupling) <= max_tabulated_coupling;
    for (int k = 0; k <= 4 && data->has_weights; ++k)
      data->weights[k] = static_cast<float>(std::exp((k - 2) * request.power * data_.coupling));
    data->log2_weight_per_neighbour =
        static_cast<float>(request.power * data_.coupling * std::numbers::log2e);
    const bool has_size_class = device.has_size_classes && !request.has_density && data->has_weights &&
                                data_.max_cardinality <= 4 && data_.site_count <= max_sites_in_shared_memory;
    const DeviceBuffer neighbours =
        has_size_class ? DeviceBuffer(device, locate_neighbours()) : DeviceBuffer();
    data->neighbours = neighbours.data<kernels::PottsNeighbours>();
    if (!request.compute_rate) return {data, {neighbours}};
    const DeviceBuffer rates = upload_in_precision(tabulate_rates(request), device, precision);
    data->rates = rates.data<void>();
    return {data, {neighbours, rates}};
  }

  // Returns the right, left, lower and upper neighbours.
  std::array<std::uint32_t, 4> get_neighbours(std::uint32_t site) const {
    const std::uint32_t row_start = site - site % data_.column_count;
    return {row_start + (site + 1) % data_.column_count,
            row_start + (site + data_.column_count - 1) % data_.column_count,
            (site + data_.column_count) % data_.site_count,
            (site + data_.site_count - data_.column_count) % data_.site_count};
  }

  void for_each_neighbour(const NeighbourVisitor& visit) const override {
    for (std::uint32_t site = 0; site < data_.site_count; ++site) {
      for (const std::uint32_t neighbour : get_neighbours(site)) visit(site, neighbour);
    }
  }

  std::vector<kernels::PottsNeighbours> locate_neighbours() const {
    constexpr std::uint32_t slot_bytes = sizeof(std::uint32_t) * kernels::ScalarLanes::group_width;
    std::vector<kernels::PottsNeighbours> table(data_.site_count);
    for (std::uint32_t site = 0; site < data_.site_count; ++site) {
      table[site].locations = kernels::transform_array(get_neighbours(site), [&](std::uint32_t neighbour) {
        return 32 * slot_bytes * data_.get_word_index(neighbour) + (data_.get_bit_shift(neighbour) - 3) % 32;
      });
    }
    return table;
  }

  std::vector<double> tabulate_rates(const ConditionalRequest& request) const {
    const std::uint32_t cardinality = data_.max_cardinality;
    std::vector<double> rates(kernels::PottsData::rate_count + kernels::table_padding);
    std::vector<double> work(std::size_t{4} * cardinality);
    // The number of neighbours with each value.
    for (std::vector<std::uint32_t> counts :
         {std::vector{4U}, {3U, 1U}, {2U, 2U}, {2U, 1U, 1U}, {1U, 1U, 1U, 1U}}) {
      if (counts.size() > cardinality) continue;
      counts.resize(cardinality);
      std::vector<double> log_weights;
      std::uint32_t pair_count = 0;
      for (const std::uint32_t count : counts) {
        log_weights.push_back(count * data_.coupling);
        pair_count += count * (count - 1) / 2;
      }
      for (std::uint32_t current = 0; current < std::min(cardinality, 5U); ++current)
        rates[kernels::PottsData::pair_stride * pair_count + counts[current]] =
            request.compute_rate(log_weights.data(), cardinality, current, work.data(), &work[cardinality]);
    }
    return rates;
  }

  std::vector<Start> draw_starts(const StartRequest& request, RandomSource& random) const override {
    std::vector<Start> starts;
    Assignment values(data_.site_count);
    while (starts.size() < request.count) {
      // Half of the starts are ordered and half disordered, so that the diagnostics detect a phase that
      // chains cannot leave.
      const bool is_ordered = data_.coupling > 0 && starts.size() % 2 == 1;
      const std::uint32_t common = random.below(data_.max_cardinality);
      for (std::uint32_t& value : values) value = is_ordered ? common : random.below(data_.max_cardinality);
      starts.push_back(encode_start(values));
      request.monitor.check();
    }
    return starts;
  }

  std::vector<double> get_extra_words(const Assignment& values) const override {
    return count_values(values);
  }

  // A true checkerboard, as in Neal's, even if an odd side makes two sites of one colour adjacent.
  std::vector<std::uint32_t> compute_colours() const override {
    std::vector<std::uint32_t> parities(data_.site_count);
    for (std::uint32_t site = 0; site < data_.site_count; ++site)
      parities[site] = (site / data_.column_count + site % data_.column_count) % 2;
    return parities;
  }

  double count_equal_neighbours(const Assignment& values) const {
    double count = 0;
    for (std::uint32_t site = 0; site < data_.site_count; ++site) {
      const auto [right, left, below, above] = get_neighbours(site);
      count += (values[site] == values[right] ? 1 : 0) + (values[site] == values[below] ? 1 : 0);
    }
    return count;
  }

  std::vector<double> count_values(const Assignment& values) const {
    std::vector<double> counts(data_.max_cardinality);
    for (const std::uint32_t value : values) ++counts[value];
    return counts;
  }

  kernels::PottsData data_;
  InferencePlans plans_;
};

}  // namespace

ModelPointer make_potts(const PottsOptions& options) {
  if (options.rows < 2 || options.columns < 2)
    throw InputError("a Potts torus needs at least 2 rows and 2 columns");
  if (std::size_t{options.rows} * options.columns > max_site_count) {
    throw InputError(fmt::format("a {}x{} torus is past the limit of {} sites", options.rows, options.columns,
                                 max_site_count));
  }
  if (options.values < 2 || options.values > max_site_cardinality) {
    throw InputError(fmt::format("{} must be from 2 to {}", format_option("values"), max_site_cardinality));
  }
  if (!(std::abs(options.coupling) <= max_coupling)) {
    throw InputError(fmt::format("{0} must be from -{1} to {1}", format_option("coupling"), max_coupling));
  }
  return std::make_shared<PottsModel>(options);
}

}  // namespace manychain
