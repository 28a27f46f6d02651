// The two ways to update one site: from its full conditional, or by a proposal and an acceptance rule.
#pragma once

#include "kernels/math/elementary.hpp"
#include "kernels/models/packed_sites.hpp"
#include "kernels/random/variates.hpp"
#include "kernels/samplers/parameters.hpp"
#include "kernels/samplers/site_rules.hpp"

namespace manychain::kernels {

// Returns the first index whose cumulative weight exceeds `threshold`, so never one of weight zero, or
// `fallback` if there is none.
template <class Weights, class RealVec>
MANYCHAIN_INLINE RealVec select_by_weight(const Weights& weights, uint32_t cardinality, RealVec threshold,
                                          RealVec fallback) {
  RealVec cumulative(0);
  RealVec first(cardinality);
  MANYCHAIN_UNROLL
  for (uint32_t k = 0; k < cardinality; ++k) {
    cumulative = k == 0 ? weights[0] : cumulative + weights[k];
    first = select(cumulative > threshold, first - RealVec(1), first);
  }
  return select(cumulative > threshold, first, fallback);
}

// Returns array[index], with a different index in each lane.
template <class Array, class RealVec>
MANYCHAIN_INLINE RealVec select_entry(const Array& array, uint32_t size, RealVec index) {
  RealVec result = array[0];
  MANYCHAIN_UNROLL
  for (uint32_t k = 1; k < size; ++k) result = select(index == RealVec(k), array[k], result);
  return result;
}

template <class Array>
MANYCHAIN_INLINE auto find_max_entry(const Array& array, uint32_t size) {
  auto largest = array[0];
  MANYCHAIN_UNROLL
  for (uint32_t k = 1; k < size; ++k) largest = max(largest, array[k]);
  return largest;
}

template <class LogWeights, class Weights>
MANYCHAIN_INLINE void exponentiate(const LogWeights& log_weights, uint32_t cardinality, Weights& weights) {
  const auto largest = find_max_entry(log_weights, cardinality);
  MANYCHAIN_UNROLL
  for (uint32_t k = 0; k < cardinality; ++k) weights.set(k, exp(log_weights[k] - largest));
}

// Overwrites the log weights.
template <class Weights, class RealVec>
MANYCHAIN_INLINE auto draw_from_log_weights(const Weights& weights, uint32_t cardinality, RealVec u) {
  exponentiate(weights, cardinality, weights);
  return to_uint32(select_by_weight(weights, cardinality, sum_entries(weights, cardinality) * u, RealVec(0)));
}

// Allocates the scratch arrays of `warp_count` warps, and returns this warp's update.
template <class Update, class ThreadBlock, class Workspace>
MANYCHAIN_INLINE Update make_warp_update(const SiteData& data, const typename Update::Parameters& parameters,
                                         const ThreadBlock& thread_block, uint32_t warp_count,
                                         Workspace& workspace) {
  Workspace warp_workspace = workspace;
  for (uint32_t warp = 0; warp < warp_count; ++warp) {
    if (warp == thread_block.warp_index()) warp_workspace = workspace;
    [[maybe_unused]] const Update allocated(data, parameters, workspace);
  }
  return Update(data, parameters, warp_workspace);
}

template <class LogWeights, class RealVec>
MANYCHAIN_INLINE SiteMove<RealVec> make_site_move(const LogWeights& log_weights, uint32_t cardinality,
                                                  RealVec from, RealVec to) {
  return {to, select_entry(log_weights, cardinality, to) - select_entry(log_weights, cardinality, from)};
}

// Returns whether the weights came from the model's table. Such a model must not use the log ratios of its
// moves.
template <class Model, class Weights>
MANYCHAIN_INLINE bool look_up_weights(const Model& model, const typename Model::Neighbourhood& site,
                                      Weights& weights) {
  if constexpr (requires { model.look_up_weights(site, weights); })
    return model.look_up_weights(site, weights);
  return false;
}

// One chain's array in host memory, for the exact engine.
struct PlainArray {
  double* entries;
  MANYCHAIN_INLINE double operator[](uint32_t k) const { return entries[k]; }
  MANYCHAIN_INLINE void set(uint32_t k, double value) const { entries[k] = value; }
};

template <class Model, class Rule>
class ConditionalUpdate {
 public:
  using Parameters = NoParameters;
  using Exec = typename Model::Exec;
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;

  MANYCHAIN_INLINE ConditionalUpdate(const SiteData& data, const Parameters& /*parameters*/,
                                     typename Exec::Workspace& workspace)
      : max_cardinality_(data.max_cardinality),
        log_weights_(Exec::allocate_scratch(workspace, max_cardinality_)),
        moves_{Exec::allocate_scratch(workspace, max_cardinality_),
               Exec::allocate_scratch(workspace, Rule::reorders_values ? max_cardinality_ : 0),
               Exec::allocate_scratch(workspace, Rule::reorders_values ? max_cardinality_ : 0)} {}

  MANYCHAIN_INLINE SiteMove<RealVec> operator()(const Model& model, const typename Model::Neighbourhood& site,
                                                UInt32Vec high, UInt32Vec low) {
    const uint32_t cardinality = Exec::extent(max_cardinality_);
    if (!look_up_weights(model, site, moves_.weights)) {
      model.log_weights(site, log_weights_);
      exponentiate(log_weights_, cardinality, moves_.weights);
    }
    const RealVec threshold = Rule::compute_move_weights(moves_, cardinality, site.value) *
                              uniform<typename Exec::Scalar>(high, low);
    RealVec value = select_by_weight(moves_.weights, cardinality, threshold,
                                     Rule::reorders_values ? RealVec(-1) : site.value);
    if constexpr (Rule::reorders_values)
      value = select(value < RealVec(0), site.value, select_entry(moves_.labels, cardinality, value));
    return make_site_move(log_weights_, cardinality, site.value, value);
  }

  static double compute_transition_row(const Parameters& /*parameters*/, const double* log_weights,
                                       uint32_t cardinality, uint32_t current, double* row, double* work) {
    SiteMoves<PlainArray> moves{{work}, {work + cardinality}, {work + std::size_t{2} * cardinality}};
    exponentiate(log_weights, cardinality, moves.weights);
    const double total = Rule::compute_move_weights(moves, cardinality, static_cast<double>(current));
    for (uint32_t k = 0; k < cardinality; ++k)
      row[Rule::reorders_values ? convert<uint32_t>(moves.labels[k]) : k] = moves.weights[k] / total;
    return 1;
  }

 private:
  uint32_t max_cardinality_;
  typename Exec::Scratch log_weights_;
  SiteMoves<typename Exec::Scratch> moves_;
};

// Proposes uniformly among the other values, at a cost that is independent of the cardinality.
template <class Model, class Rule>
class ProposalUpdate {
 public:
  using Parameters = NoParameters;
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;

  MANYCHAIN_INLINE ProposalUpdate(const SiteData& /*data*/, const Parameters& /*parameters*/,
                                  typename Exec::Workspace& /*workspace*/) {}

  MANYCHAIN_INLINE SiteMove<RealVec> operator()(const Model& model, const typename Model::Neighbourhood& site,
                                                UInt32Vec high, UInt32Vec low) const {
    const UInt32Vec other_count = site.cardinality - UInt32Vec(1);
    const RealVec other = convert<Scalar>(index_below(other_count, high));
    const RealVec proposed = select(other < site.value, other, other + RealVec(1));
    const RealVec log_ratio = model.log_ratio(site, proposed);
    const auto accepted = uniform<Scalar>(high * other_count, low) < Rule::probability(log_ratio);
    return {select(accepted, proposed, site.value), select(accepted, log_ratio, RealVec(0))};
  }

  static double compute_transition_row(const Parameters& /*parameters*/, const double* log_weights,
                                       uint32_t cardinality, uint32_t current, double* row,
                                       double* /*work*/) {
    for (uint32_t k = 0; k < cardinality; ++k)
      row[k] = Rule::probability(log_weights[k] - log_weights[current]) / (cardinality - 1);
    return 1;
  }
};

}  // namespace manychain::kernels
