// The base class of the models that are factor graphs.
#pragma once

#include "host/models/site_model.hpp"

namespace manychain {

// The first measured quantity is the sum of the free sites' values. The second is the log density or, with
// `sum_threshold`, the indicator that the sum exceeds it.
class GraphModel : public SiteModel {
 public:
  void require_free_sites() const final;

  std::vector<Setting> settings() const final;
  std::vector<IndicatorLocation> get_indicator_locations() const final;
  MixingObstacle find_obstacle(const std::vector<std::uint32_t>& tracked) const final;

  std::uint32_t get_cardinality(std::uint32_t site) const final { return graph_.cardinalities[site]; }
  double log_density(const Assignment& values) const final { return graph_.log_density(values); }
  std::vector<double> compute_measures(const Assignment& values) const final;
  Solution solve(const SolveRequest& request) const final;

  const InferencePlans& get_plans() const final { return plans_; }
  std::expected<CoupledModel, std::string> list_couplings() const final { return extract_couplings(graph_); }
  LogDensityRange get_log_density_range() const final;
  std::uint32_t count_unverifiable_variables(double tracked_log_density) const final;
  bool has_zeros() const final { return zero_factor_count_ > 0; }
  double get_soft_log_weight() const final;
  void require_positive_mass(double log_partition) const final;

 protected:
  // `infeasible_message` is the error for a graph in which every state has probability zero.
  GraphModel(FactorGraph free_graph, std::optional<double> sum_threshold, std::string source,
             std::string infeasible_message);

  Quantity make_indicator(std::string name, std::uint32_t site, std::uint32_t value) const;
  Quantity make_log_density_quantity() const { return {"log-density", 1, log_density_bound_}; }

 private:
  std::vector<std::uint32_t> compute_colours() const final { return colour_greedily(graph_); }
  void for_each_neighbour(const NeighbourVisitor& visit) const final;
  DeviceModel upload_tables(const kernels::SiteData& layout, const ConditionalRequest& request,
                            const Device& device, Precision precision) const final;
  std::vector<Start> draw_starts(const StartRequest& request, RandomSource& random) const final;

  PrunedGraph prune_graph() const;
  FactorGraph soften_zeros() const;
  Assignment make_preferred_start(std::size_t index, RandomSource& random) const;

  FactorGraph graph_;
  std::optional<double> sum_threshold_;
  std::string source_;
  std::string infeasible_message_;
  std::vector<kernels::GraphSite> sites_;
  InferencePlans plans_{[this] { return prune_graph(); }};
  std::size_t zero_factor_count_ = 0;
  double log_density_bound_ = 0;  // an upper bound; the tracked log density is relative to it
};

}  // namespace manychain
