// The multinomial No-U-Turn sampler (Betancourt, arXiv:1701.02434), without recursion.
#pragma once

#include <array>

#include "kernels/integrators/leapfrog.hpp"
#include "kernels/random/step_random.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/parameters.hpp"

namespace manychain::kernels {

struct NutsParameters : StepParameters {
  static constexpr uint32_t depth_limit = 12;  // the stack is allocated for it

  uint32_t max_depth = 10;  // a trajectory takes at most 2^max_depth - 1 leapfrog steps
  bool rotates = false;     // see Integrator

  // A chain's first entry_step_count transitions take plain leapfrog steps, as in HmcParameters.
  uint32_t entry_step_count = 0;
  double entry_step_size = 0;

  void visit_fields(auto visit) {
    StepParameters::visit_fields(visit);
    visit("max_depth", max_depth);
    visit("rotates", rotates);
    visit("entry_step_count", entry_step_count);
    visit("entry_step_size", entry_step_size);
  }
};

template <class RealVec>
struct NutsOutcome : Outcome<RealVec> {
  std::array<RealVec, 2> statistics;  // in the order of Nuts::statistic_names
};

// The leaves of a trajectory are numbered in the order in which they are computed, from 0 for the initial
// point. The 1 bits of a leaf count give the complete subtrees so far, and level k of a stack holds the one
// with 2^k leaves. All chains of a group compute leaf n together, so the control flow and the stack's indices
// are uniform; a chain whose trajectory has ended stays where it is, and its results are masked.
//
// A chain always integrates forwards. To extend the other end of its trajectory, it reverses time.
template <class Model>
class Nuts {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Vector = typename Exec::Vector;
  using ThreadBlock = typename Exec::ThreadBlock;
  using Parameters = NutsParameters;

  static constexpr CachedFields cached_fields = CachedFields::gradient;
  static constexpr bool has_variable_length = true;
  static constexpr std::array statistic_names{"leapfrog_steps", "max_depth_rate"};

  MANYCHAIN_INLINE Nuts(uint32_t dimension, typename Exec::Workspace& workspace)
      : momentum_(workspace.template allocate<Scalar>(dimension)),
        leapfrog_(dimension, workspace),
        records_(workspace.template allocate_global<Scalar>(std::size_t{dimension} * record_size)) {}

  MANYCHAIN_INLINE NutsOutcome<RealVec> step(const Model& model, const ThreadBlock& thread_block,
                                             const Parameters& parameters,
                                             const StepRandom<typename Exec::UInt32Vec>& random,
                                             Point<Exec>& point) const {
    const StridedRange coordinates = thread_block.strided_range(model.dimension());
    const bool is_entry = random.step < parameters.entry_step_count;
    const RealVec size = parameters.apply_jitter(is_entry ? parameters.entry_step_size : parameters.step_size,
                                                 random.template uniforms<Scalar>(decision_quad)[0]);
    draw_normals<Exec>(thread_block, random, model.dimension(), momentum_);
    Tree tree = start_tree(thread_block, coordinates, point);

    // The momentum is symmetric, so the first direction need not be drawn.
    MANYCHAIN_KEEP_LOOP
    for (uint32_t leaf = 1; leaf >> parameters.max_depth == 0; ++leaf) {
      const RealVec kick = size * tree.is_growing;
      const RealVec drift = parameters.rotates && !is_entry ? compute_rotation_drift(kick) : kick;
      const Point<Exec> end = leapfrog_.integrate(
          model, thread_block, {1, kick, drift, Force::exact, parameters.max_gradient_norm},
          {leapfrog_.get_position(), leapfrog_.get_gradient(), DoubleVec(0)}, momentum_);
      const auto u = random.template uniforms<Scalar>(first_leaf_quad + leaf);

      // Each trailing 1 bit of `leaf` is a subtree that this leaf's subtree is merged with.
      uint32_t level = 0;
      while ((leaf >> level & 1) != 0) ++level;
      const bool completes_doubling = leaf >> level == 0;
      add_leaf(thread_block, coordinates, end, level, u[0], tree);
      MANYCHAIN_KEEP_LOOP
      for (uint32_t earlier = 0; earlier < level; ++earlier) {
        // A U-turn within the new half discards it. One across both halves only ends the trajectory.
        if (completes_doubling && earlier + 1 == level) choose_half(coordinates, u[1], tree, point);
        tree.is_growing = tree.is_growing * merge_subtrees(thread_block, coordinates, earlier, level);
      }
      if (!thread_block.is_true_for_any_chain(tree.is_growing > RealVec(0))) break;
      if (completes_doubling) reverse_time(coordinates, level, u[2] < RealVec(0.5));
    }
    return {{tree.moved, divide(tree.acceptance_sum, tree.leapfrog_step_count), tree.diverged},
            {tree.leapfrog_step_count, tree.is_growing}};
  }

 private:
  static constexpr uint32_t first_leaf_quad = first_model_quad - (1U << Parameters::depth_limit);

  // The slots of one coordinate's record. The candidate is the leaf drawn from the half that is being built.
  enum Slot : uint32_t {
    far_position,
    far_gradient,
    candidate_position,
    candidate_gradient,
    first_stack_slot
  };
  // The slots of one level of the stack, which describe a subtree.
  enum SubtreeSlot : uint32_t { first_momentum, last_momentum, momentum_sum, subtree_size };
  static constexpr uint32_t record_size = first_stack_slot + subtree_size * (Parameters::depth_limit + 1);

  // Every warp holds the same bits. Flags are 0 or 1.
  struct Tree {
    DoubleVec initial_energy;
    DoubleVec candidate_log_density{0};
    RealVec max_log_weight{0};  // the two weights are divided by its exponential
    RealVec old_weight{1};      // of the leaves before this doubling
    RealVec new_weight{0};
    RealVec acceptance_sum{0};
    RealVec leapfrog_step_count{0};
    RealVec is_growing{1};
    RealVec moved{0};
    RealVec diverged{0};
  };

  MANYCHAIN_INLINE Vector get_record(uint32_t j) const { return records_.from(j * record_size); }
  MANYCHAIN_INLINE Vector get_subtree(uint32_t j, uint32_t level) const {
    return get_record(j).from(first_stack_slot + level * subtree_size);
  }

  // Stores the subtree whose only leaf has the present momentum, and returns that leaf's kinetic energy.
  MANYCHAIN_INLINE DoubleVec push_leaf(const ThreadBlock& thread_block, StridedRange coordinates,
                                       uint32_t level) const {
    RealVec squares(0);
    for (const uint32_t j : coordinates) {
      const RealVec momentum = momentum_[j];
      unrolled<subtree_size>([&](int slot) { get_subtree(j, level).set(slot, momentum); });
      squares = fma(momentum, momentum, squares);
    }
    return thread_block.sum(convert<double>(RealVec(0.5) * squares));
  }

  MANYCHAIN_INLINE Tree start_tree(const ThreadBlock& thread_block, StridedRange coordinates,
                                   const Point<Exec>& point) const {
    for (const uint32_t j : coordinates) {
      leapfrog_.get_position().set(j, point.position[j]);
      leapfrog_.get_gradient().set(j, point.gradient[j]);
      get_record(j).set(far_position, point.position[j]);
      get_record(j).set(far_gradient, point.gradient[j]);
    }
    return {push_leaf(thread_block, coordinates, 0) - point.log_density};
  }

  // The leaf becomes the candidate with its share of the new half's weight. A divergence discards that half.
  MANYCHAIN_INLINE void add_leaf(const ThreadBlock& thread_block, StridedRange coordinates,
                                 const Point<Exec>& leaf, uint32_t level, RealVec u, Tree& tree) const {
    const DoubleVec energy = push_leaf(thread_block, coordinates, level) - leaf.log_density;
    const RealVec energy_loss = convert<Scalar>(tree.initial_energy - energy);
    const Outcome<RealVec> metropolis = accept_or_reject<Metropolis>(energy_loss, u);
    tree.leapfrog_step_count = tree.leapfrog_step_count + tree.is_growing;
    tree.acceptance_sum = fma(tree.is_growing, metropolis.acceptance, tree.acceptance_sum);
    tree.diverged = fma(tree.is_growing, metropolis.diverged, tree.diverged);
    tree.is_growing = tree.is_growing * (RealVec(1) - metropolis.diverged);

    const RealVec excess =
        select(tree.is_growing > RealVec(0), energy_loss - tree.max_log_weight, RealVec(0));
    const RealVec ratio = exp(-abs(excess));
    const RealVec rescaling = select(excess > RealVec(0), ratio, RealVec(1));
    const RealVec weight = select(excess > RealVec(0), RealVec(1), ratio);
    tree.max_log_weight = select(excess > RealVec(0), energy_loss, tree.max_log_weight);
    tree.old_weight = rescaling * tree.old_weight;
    tree.new_weight = fma(rescaling, tree.new_weight, weight);

    const RealVec is_chosen = select(u * tree.new_weight < weight, RealVec(1), RealVec(0));
    for (const uint32_t j : coordinates) {
      const Vector record = get_record(j);
      record.set(candidate_position, select_where(is_chosen, leaf.position[j], record[candidate_position]));
      record.set(candidate_gradient, select_where(is_chosen, leaf.gradient[j], record[candidate_gradient]));
    }
    tree.candidate_log_density = select_where(is_chosen, leaf.log_density, tree.candidate_log_density);
  }

  // Biased progressive sampling: moves to the candidate with probability min(1, new weight / old weight).
  MANYCHAIN_INLINE void choose_half(StridedRange coordinates, RealVec u, Tree& tree,
                                    Point<Exec>& point) const {
    const RealVec moves = select(u * tree.old_weight < tree.new_weight, tree.is_growing, RealVec(0));
    for (const uint32_t j : coordinates) {
      point.position.set(j, select_where(moves, get_record(j)[candidate_position], point.position[j]));
      point.gradient.set(j, select_where(moves, get_record(j)[candidate_gradient], point.gradient[j]));
    }
    point.log_density = select_where(moves, tree.candidate_log_density, point.log_density);
    tree.moved = max(tree.moved, moves);
    tree.old_weight = tree.old_weight + tree.new_weight;
    tree.new_weight = RealVec(0);
  }

  // Prepends the subtree at `earlier_level` to the one at `level`. Returns 0 on a U-turn, and otherwise 1.
  //
  // A span has turned unless its sum of momenta has a positive product with the momenta at both its ends. As
  // in Stan, the spans are the union, and each subtree with the adjacent leaf of the other; the last two
  // catch a union that covers a whole orbit.
  MANYCHAIN_INLINE RealVec merge_subtrees(const ThreadBlock& thread_block, StridedRange coordinates,
                                          uint32_t earlier_level, uint32_t level) const {
    std::array<RealVec, 6> products;
    unrolled<6>([&](int i) { products[i] = RealVec(0); });
    const auto add_span = [&](int index, RealVec sum, RealVec first, RealVec last) {
      products[index] = fma(sum, first, products[index]);
      products[index + 1] = fma(sum, last, products[index + 1]);
    };
    for (const uint32_t j : coordinates) {
      const Vector earlier = get_subtree(j, earlier_level);
      const Vector later = get_subtree(j, level);
      const RealVec first = earlier[first_momentum];
      const RealVec last = later[last_momentum];
      const RealVec sum = earlier[momentum_sum] + later[momentum_sum];
      add_span(0, sum, first, last);
      add_span(2, earlier[momentum_sum] + later[first_momentum], first, later[first_momentum]);
      add_span(4, later[momentum_sum] + earlier[last_momentum], earlier[last_momentum], last);
      later.set(first_momentum, first);
      later.set(momentum_sum, sum);
    }
    RealVec is_straight(1);
    unrolled<6>([&](int i) {
      if (i >= 2 && earlier_level == 0) return;  // with two leaves, the three spans are equal
      const RealVec product = convert<Scalar>(thread_block.sum(convert<double>(products[i])));
      is_straight = select(product > RealVec(0), is_straight, RealVec(0));
    });
    return is_straight;
  }

  // Where `mask` is set, exchanges the ends of the trajectory, which is the subtree at `level`.
  template <class Mask>
  MANYCHAIN_INLINE void reverse_time(StridedRange coordinates, uint32_t level, Mask mask) const {
    for (const uint32_t j : coordinates) {
      const auto exchange = [&](Vector near, Slot far_slot) {
        const RealVec near_value = near[j];
        const RealVec far_value = get_record(j)[far_slot];
        near.set(j, select(mask, far_value, near_value));
        get_record(j).set(far_slot, select(mask, near_value, far_value));
      };
      exchange(leapfrog_.get_position(), far_position);
      exchange(leapfrog_.get_gradient(), far_gradient);
      const Vector whole = get_subtree(j, level);
      const RealVec first = whole[first_momentum];
      const RealVec last = whole[last_momentum];
      whole.set(first_momentum, select(mask, -last, first));
      whole.set(last_momentum, select(mask, -first, last));
      whole.set(momentum_sum, select(mask, -whole[momentum_sum], whole[momentum_sum]));
      momentum_.set(j, select(mask, -first, last));
    }
  }

  template <class V>
  static MANYCHAIN_INLINE V select_where(RealVec flag, V chosen, V otherwise) {
    return select(convert<ElementOf<V>>(flag) > V(0), chosen, otherwise);
  }

  Vector momentum_;
  Leapfrog<Model> leapfrog_;  // its arrays hold the end that is being extended
  Vector records_;            // [coordinate][slot]; only a coordinate's owner accesses its record
};

}  // namespace manychain::kernels
