// The three kinds of user-defined sampler, as adapters to the built-in transitions.
#pragma once

#include "kernels/compiler/passes.hpp"
#include "kernels/launch/registry.hpp"

namespace manychain::own {

// The argument of a site rule: the full conditional, padded with zeros to the maximum cardinality of any
// site.
template <class Weights, class V>
struct Conditional {
  using Real = Dual<V, 0>;

  const Weights& weights;
  int max_cardinality;
  V scale;
  V value;
  V current_weight;

  MANYCHAIN_INLINE int values() const { return max_cardinality; }
  MANYCHAIN_INLINE Real probability(int k) const { return Real::from_value(weights[k] * scale); }
  MANYCHAIN_INLINE Real current() const { return Real::from_value(value); }
  MANYCHAIN_INLINE Real current_probability() const { return Real::from_value(current_weight * scale); }
};

// Rule::chance(site, j) is the probability of moving to j. It is not used where j is the current value or has
// probability zero.
template <class Rule>
struct SiteRule {
  static constexpr bool reorders_values = true;  // so that `moves.scratch` is allocated

  template <class Moves, class V>
  static MANYCHAIN_INLINE V compute_move_weights(Moves& moves, std::uint32_t cardinality, V current) {
    const V total = kernels::Gibbs::compute_move_weights(moves, cardinality, current);
    const Conditional<decltype(moves.weights), V> site{
        moves.weights, static_cast<int>(cardinality), divide(V(1), total), current,
        kernels::select_entry(moves.weights, cardinality, current)};
    MANYCHAIN_UNROLL
    for (std::uint32_t k = 0; k < cardinality; ++k) {
      const V probability = get_value_as<V>(Rule::chance(site, static_cast<int>(k)));
      moves.scratch.set(k, select(current == V(k), V(0), select(moves.weights[k] > V(0), probability, V(0))));
    }
    MANYCHAIN_UNROLL
    for (std::uint32_t k = 0; k < cardinality; ++k) {
      moves.weights.set(k, moves.scratch[k]);
      moves.labels.set(k, V(k));
    }
    return V(1);
  }

  template <class Model>
  static void add_to(auto& registry) {
    static_assert(kernels::HasSites<Model>, "a SiteRule needs a discrete model");
    registry.add({"own", "single-site"}, kernels::SingleSite<kernels::ConditionalUpdate, SiteRule>());
  }
};

// Rule::share(flow_ratio) is the accepted fraction of the smaller probability flow, given the ratio of the
// smaller flow to the larger.
template <class Rule>
struct AcceptanceRule {
  template <class V>
  static MANYCHAIN_INLINE V compute_fraction(V flow_ratio) {
    return get_value_as<V>(Rule::share(Dual<V, 0>::from_value(flow_ratio)));
  }

  template <class Model>
  static void add_to(auto& registry) {
    using Acceptance = kernels::SymmetricRule<AcceptanceRule>;
    if constexpr (kernels::HasSites<Model>) {
      registry.add({"own", "single-site"}, kernels::SingleSite<kernels::ProposalUpdate, Acceptance>());
    } else {
      static_assert(kernels::HasDensity<Model>, "an AcceptanceRule needs a model with a density");
      registry.add({"own", "random-walk"}, kernels::Continuous<kernels::RandomWalk, Acceptance>());
    }
  }
};

// The argument of a proposal: one step of one chain, in whitened coordinates.
template <class Model>
class Chain {
 public:
  using Exec = typename Model::Exec;
  using V = typename Exec::RealVec;
  using Real = Dual<V, 0>;
  using Vector = RealArray<Exec, 0>;

  Vector position;
  Vector gradient;
  Vector proposal;
  Vector proposal_gradient;
  Vector noise;
  Real step_size;

  // This warp's coordinates. The warps divide a chain's coordinates, so reduce over them with `sum`.
  MANYCHAIN_INLINE kernels::StridedRange coordinates() const {
    return thread_block.strided_range(model.dimension());
  }
  // As ThreadBlock::sum: every warp must call it, and every warp gets the same bits.
  MANYCHAIN_INLINE Real sum(const Real& term) const {
    return Real::from_value(
        kernels::convert<typename Exec::Scalar>(thread_block.sum(kernels::convert<double>(term.parts[0]))));
  }

  // Fills `noise` with new standard normals. Every warp must call it.
  MANYCHAIN_INLINE void draw_noise() {
    thread_block.barrier();
    kernels::draw_normals<Exec>(thread_block, random, model.dimension(), noise.slots, noise_set_count++);
  }

  // Fills `proposal_gradient`, and returns the log ratio of the target density at `proposal` to that at
  // `position`. Every warp must call it.
  MANYCHAIN_INLINE Real evaluate() {
    proposed_log_density = model.log_density_and_gradient(proposal.slots, proposal_gradient.slots);
    return Real::from_value(kernels::convert<typename Exec::Scalar>(proposed_log_density - log_density));
  }

  const Model& model;
  const typename Exec::ThreadBlock& thread_block;
  const kernels::StepRandom<typename Exec::UInt32Vec>& random;
  typename Exec::DoubleVec log_density;
  typename Exec::DoubleVec proposed_log_density{-infinity};
  std::uint32_t noise_set_count = 0;
};

template <class Model, class Rule>
class ProposalStep {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;

  using Parameters = kernels::StepParameters;

  static constexpr kernels::CachedFields cached_fields = kernels::CachedFields::gradient;

  MANYCHAIN_INLINE ProposalStep(std::uint32_t dimension, typename Exec::Workspace& workspace)
      : vectors_(workspace.template allocate<Scalar>(std::size_t{3} * dimension)) {}

  MANYCHAIN_INLINE kernels::Outcome<typename Exec::RealVec> step(
      const Model& model, const typename Exec::ThreadBlock& thread_block, const Parameters& parameters,
      const kernels::StepRandom<typename Exec::UInt32Vec>& random, kernels::Point<Exec>& point) const {
    const auto size = static_cast<int>(model.dimension());
    const auto u = random.template uniforms<Scalar>(kernels::decision_quad);
    Chain<Model> chain{{point.position, size},
                       {point.gradient, size},
                       {vectors_, size},
                       {vectors_.from(size), size},
                       {vectors_.from(2 * size), size},
                       Chain<Model>::Real::from_value(parameters.draw_step_size(u[0])),
                       model,
                       thread_block,
                       random,
                       point.log_density};
    const auto outcome = kernels::accept_or_reject<kernels::Metropolis>(
        get_value_as<typename Exec::RealVec>(Rule::propose(chain)), u[1]);
    kernels::move_if_accepted(
        outcome, chain.coordinates(),
        {chain.proposal.slots, chain.proposal_gradient.slots, chain.proposed_log_density}, point);
    return outcome;
  }

 private:
  typename Exec::Vector vectors_;
};

// Rule::propose(chain) sets and evaluates the proposal, and returns the log of the Hastings ratio.
template <class Rule>
struct Proposal {
  static constexpr double acceptance_goal = Rule::acceptance_goal;
  static_assert(acceptance_goal > 0 && acceptance_goal < 1, "acceptance_goal must be between 0 and 1");

  template <class Model>
  static void add_to(auto& registry) {
    static_assert(kernels::HasGradient<Model>, "a Proposal needs a model with a gradient");
    registry.add({"own", "proposal", acceptance_goal}, kernels::Continuous<ProposalStep, Rule>());
  }
};

}  // namespace manychain::own
