#include "host/models/conditional_tables.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/exec/lookup.hpp"

namespace manychain {
namespace {

// Limits merging so that all tables together fit in the L2 cache.
constexpr double cache_entry_count = 1 << 17;
constexpr double min_merge_limit = 32;
constexpr double max_merge_limit = 1024;
constexpr double max_density_table_size = 16;  // which SIMD lanes look up by shuffles

class Tabulator {
 public:
  Tabulator(const FactorGraph& graph, const kernels::SiteData& layout, bool is_density)
      : graph_(graph),
        is_density_(is_density),
        layout_(layout),
        merge_limit_(
            is_density ? max_density_table_size
                       : std::clamp(cache_entry_count / layout.site_count, min_merge_limit, max_merge_limit)),
        values_(layout.site_count) {}

  ConditionalTables run() {
    const Incidence incident = is_density_ ? group_by_last_site() : graph_.compute_incidence();
    tables_.sites = list_sites(graph_);
    for (std::uint32_t site = 0; site < layout_.site_count; ++site) {
      add_terms(site, incident[site]);
      tables_.sites[site + 1].first_term = get_end_offset(tables_.terms);
    }
    tables_.terms.push_back({get_end_offset(tables_.neighbours), get_end_offset(tables_.log_weights)});
    tables_.log_weights.resize(tables_.log_weights.size() + kernels::table_padding);
    return std::move(tables_);
  }

 private:
  using Variables = std::vector<std::uint32_t>;

  template <class T>
  static std::uint32_t get_end_offset(const std::vector<T>& items) {
    return narrow_table_offset(items.size());
  }

  Incidence group_by_last_site() const {
    return Incidence::group_by_row(layout_.site_count, [&](const auto& add) {
      for (std::uint32_t index = 0; index < graph_.factors.size(); ++index) {
        if (!graph_.factors[index].scope.empty()) add(std::ranges::max(graph_.factors[index].scope), index);
      }
    });
  }

  double count_scope_states(const Variables& scope) const {
    double state_count = 1;
    for (const std::uint32_t variable : scope) state_count *= graph_.cardinalities[variable];
    return state_count;
  }

  // Prepends new variables, so the site stays last and varies fastest.
  Variables join_scopes(Variables scope, std::uint32_t factor) const {
    for (const std::uint32_t variable : graph_.factors[factor].scope) {
      if (!std::ranges::contains(scope, variable)) scope.insert(scope.begin(), variable);
    }
    return scope;
  }

  void add_terms(std::uint32_t site, std::span<const std::uint32_t> factors) {
    while (!factors.empty()) {
      Variables scope = join_scopes({site}, factors[0]);
      std::size_t merged_count = 1;
      for (; merged_count < factors.size(); ++merged_count) {
        Variables wider = join_scopes(scope, factors[merged_count]);
        if (count_scope_states(wider) > std::max(merge_limit_, count_scope_states(scope))) break;
        scope = std::move(wider);
      }
      add_term(scope, factors.first(merged_count));
      factors = factors.subspan(merged_count);
    }
  }

  void add_term(const Variables& scope, std::span<const std::uint32_t> factors) {
    tables_.terms.push_back({get_end_offset(tables_.neighbours), get_end_offset(tables_.log_weights)});
    const std::uint32_t row_size = graph_.cardinalities[scope.back()];
    std::uint32_t stride = row_size;
    for (auto neighbour = scope.rbegin() + 1; neighbour != scope.rend(); ++neighbour) {
      tables_.neighbours.push_back(
          {layout_.get_word_index(*neighbour), layout_.get_bit_shift(*neighbour), stride});
      stride *= graph_.cardinalities[*neighbour];
    }
    double bound = 0;
    for (const std::uint32_t factor : factors)
      bound += is_density_ ? std::ranges::max(graph_.factors[factor].log_weights) : 0;
    graph_.for_each_state(scope, values_, [&] {
      double total = 0;
      for (const std::uint32_t factor : factors) total += graph_.log_weight(graph_.factors[factor], values_);
      tables_.log_weights.push_back(total - bound);
      if (!is_density_ && values_[scope.back()] + 1 == row_size)
        subtract_maximum(std::span(tables_.log_weights).last(row_size));
    });
  }

  // Only differences within a row matter, and float represents them most accurately near zero.
  static void subtract_maximum(std::span<double> row) {
    const double largest = *std::ranges::max_element(row);
    if (std::isinf(largest)) return;
    for (double& log_weight : row) log_weight -= largest;
    restore_ties(row);
  }

  const FactorGraph& graph_;
  bool is_density_;
  kernels::SiteData layout_;
  double merge_limit_;
  Assignment values_;
  ConditionalTables tables_;
};

}  // namespace

std::vector<kernels::GraphSite> list_sites(const FactorGraph& graph) {
  std::vector<kernels::GraphSite> sites;
  std::uint32_t indicator_count = 0;
  for (const std::uint32_t cardinality : graph.cardinalities) {
    sites.push_back({0, cardinality, indicator_count});
    indicator_count += kernels::count_indicators(cardinality);
  }
  sites.push_back({0, 0, indicator_count});
  return sites;
}

ConditionalTables tabulate_conditionals(const FactorGraph& graph, const kernels::SiteData& layout) {
  return Tabulator(graph, layout, false).run();
}

ConditionalTables tabulate_density(const FactorGraph& graph, const kernels::SiteData& layout) {
  return Tabulator(graph, layout, true).run();
}

}  // namespace manychain
