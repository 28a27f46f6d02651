// The base class of the models with discrete sites.
#pragma once

#include "host/core/factor_graph.hpp"
#include "host/core/random_source.hpp"
#include "host/inference/junction_tree.hpp"
#include "host/models/couplings.hpp"
#include "host/models/inference_plans.hpp"
#include "host/models/model.hpp"
#include "kernels/models/site_data.hpp"

namespace manychain {

inline constexpr std::size_t max_site_count = std::size_t{1} << 24;

kernels::SiteData make_site_layout(std::uint32_t site_count, std::uint32_t max_cardinality,
                                   std::uint32_t extra_words);

DeviceBuffer upload_in_precision(const std::vector<double>& numbers, const Device& device,
                                 Precision precision);

struct ScanPlan {
  kernels::Scan scan;
  std::vector<std::uint32_t> order;  // empty for index order
};

// The tables that a sampler requires.
struct ConditionalRequest {
  double power = 1;  // the exponent of the conditionals

  // As kernels::SiteRow, if it selects sites at rates that depend on the state.
  std::function<double(const double*, std::uint32_t, std::uint32_t, double*, double*)> compute_rate{};

  bool has_conditionals = true;
  bool has_density = false;    // of a whole state
  bool softens_zeros = false;  // to SiteModel::get_soft_log_weight, apart from the values that are pruned
};

struct StartRequest {
  std::uint32_t count;
  const Monitor& monitor;
  double deadline;
};

// What is known in advance about how a lattice mixes.
enum class CouplingRegime { unknown, weak, ordering };

struct LogDensityRange {
  double tracked_offset;  // the log density less the one that the kernels compute
  double uniform_sd;      // roughly, under uniform values and with softened zeros
};

struct SolveRequest {
  kernels::Workers& workers;
  Monitor& monitor;
  double max_bytes;
  std::function<void(const std::string& cost, double entry_count)> on_plan;
};

struct Solution {
  double log_partition = 0;
  Assignment mode;
  std::vector<double> measures;   // the means of the measured quantities, as tracked
  std::vector<double> marginals;  // by site, then by value, if the model has indicators
};

// Only free sites are numbered, from 0. Indicators are tracked in site order, after the measured quantities.
class SiteModel : public Model {
 public:
  DeviceModel upload(const ScanPlan& plan, const ConditionalRequest& request, const Device& device,
                     Precision precision) const;
  virtual std::vector<Start> draw_starts(const StartRequest& request, RandomSource& random) const = 0;

  // Throws InputError if there is nothing to sample.
  virtual void require_free_sites() const {}

  const kernels::SiteData& get_layout() const { return layout_; }
  std::uint32_t get_site_count() const { return layout_.site_count; }
  std::uint32_t get_max_cardinality() const { return layout_.max_cardinality; }
  // Of a state, without a scan's list.
  std::uint32_t get_word_count() const { return layout_.get_word_count(); }
  std::vector<std::uint32_t> sort_sites_by_colour() const;

  Start encode_start(const Assignment& values) const;

  // The parameters are all variables, observed ones too.
  std::vector<std::string> get_parameter_names() const final;
  std::vector<double> unconstrain(std::vector<double> values) const final;

  virtual std::uint32_t get_cardinality(std::uint32_t site) const = 0;
  virtual double log_density(const Assignment& values) const = 0;

  // The measured quantities, as the chains track them.
  virtual std::vector<double> compute_measures(const Assignment& values) const = 0;

  // Computes the exact solution. Throws InputError if the model is too large.
  virtual Solution solve(const SolveRequest& request) const = 0;

  virtual const InferencePlans& get_plans() const = 0;
  virtual std::expected<CoupledModel, std::string> list_couplings() const = 0;
  virtual CouplingRegime get_coupling_regime() const { return CouplingRegime::unknown; }
  virtual LogDensityRange get_log_density_range() const = 0;

  // The number of variables on which a dominant mode could be hidden from chains whose second measured
  // quantity has this mean; 0 if there is no such risk.
  virtual std::uint32_t count_unverifiable_variables(double /*tracked_log_density*/) const { return 0; }

  virtual bool has_zeros() const { return false; }
  bool has_joint_zeros() const { return has_zeros() && get_plans().get_graph().has_zeros(); }

  // A log weight in place of zeros, so low that the states with one have a total probability below 1e-17.
  virtual double get_soft_log_weight() const { return -infinity; }

  // Throws InputError if `log_partition` is minus infinity.
  virtual void require_positive_mass(double /*log_partition*/) const {}

  // Returns every variable of the model, including the observed ones.
  virtual std::vector<NamedValue> list_named_values(const Assignment& values) const = 0;

 protected:
  // Reports the cost, and returns the tree of `plans`. Throws InputError if it is too large.
  static const EliminationTree& plan_solution(const InferencePlans& plans, const SolveRequest& request);

  // `layout` is the model's own, with the scan filled in.
  virtual DeviceModel upload_tables(const kernels::SiteData& layout, const ConditionalRequest& request,
                                    const Device& device, Precision precision) const = 0;
  virtual std::vector<double> get_extra_words(const Assignment& /*values*/) const { return {}; }

  // Returns each site's colour. A checkerboard scan visits the colours in order.
  virtual std::vector<std::uint32_t> compute_colours() const = 0;

  // Calls visit(site, neighbour) for every ordered pair of sites that share a factor, in any order.
  using NeighbourVisitor = std::function<void(std::uint32_t, std::uint32_t)>;
  virtual void for_each_neighbour(const NeighbourVisitor& visit) const = 0;

  kernels::SiteData layout_{};

 private:
  // As SiteData::run_ends, for runs of any length.
  std::vector<std::uint32_t> find_run_ends(const std::vector<std::uint32_t>& order) const;
};

}  // namespace manychain
