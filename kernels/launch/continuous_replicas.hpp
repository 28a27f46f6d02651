// The replicas of a continuous model's ladder: all of parallel tempering but the inner transition.
#pragma once

#include "kernels/launch/continuous_chains.hpp"
#include "kernels/launch/replica_exchange.hpp"
#include "kernels/samplers/tempered_density.hpp"

namespace manychain::kernels {

// A replica has the leading slots of a continuous chain's state, under the target, and then its ReplicaStage.
// The replicas stay in the state, and all warps work on one at a time. The leading slots of the state are a
// copy of the target's replica. Every warp must make each call.
template <class Model>
class ContinuousReplicas {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;

  // It owns the model, since a reference to another member would put the program in a GPU's local memory.
  MANYCHAIN_INLINE ContinuousReplicas(const typename Model::Data& data, const Launch& launch,
                                      typename Exec::BlockContext context,
                                      typename Exec::Workspace& workspace)
      : launch_(launch),
        thread_block_(context, workspace),
        model_(data, thread_block_, workspace),
        exchange_(launch.tables.ladder, launch.layout, workspace),
        position_(workspace.template allocate<Scalar>(model_.dimension())) {}

  MANYCHAIN_INLINE uint32_t dimension() const { return model_.dimension(); }
  MANYCHAIN_INLINE const Model& get_model() const { return model_; }
  MANYCHAIN_INLINE const typename Exec::ThreadBlock& get_thread_block() const { return thread_block_; }

  MANYCHAIN_INLINE StateLayout get_state_layout() const {
    StateLayout layout =
        StateLayout::make_continuous(model_.dimension(), launch_.layout.measured_count, true);
    layout.replica_slot_count = get_level_count() * (layout.measured_slot + 1);
    layout.slot_count += layout.replica_slot_count;
    return layout;
  }

  MANYCHAIN_INLINE TemperedDensity<Model> get_density(uint32_t level) const {
    return {model_, thread_block_, launch_.tables.ladder, level, position_};
  }

  MANYCHAIN_HOT_LOOP void copy_start(const Group<Exec>& group) const {
    for (const uint32_t level : thread_block_.strided_range(get_level_count())) {
      const Slots replica = get_replica(group, level);
      const DoubleVec stage = replica[get_replica_size() - 1];
      for (uint32_t j = 0; j < model_.dimension(); ++j)
        replica.set(j, select(stage == DoubleVec(0), group.state[j], replica[j]));
      replica.set(get_replica_size() - 1,
                  max(stage, DoubleVec(static_cast<uint32_t>(ReplicaStage::started))));
    }
    thread_block_.barrier();
  }

  // Selects a replica, and returns its position, in the model's coordinates.
  MANYCHAIN_INLINE typename Exec::Vector load_position(const Group<Exec>& group, uint32_t level) const {
    const Slots replica = get_replica(group, level);
    for (const uint32_t j : get_coordinates()) position_.set(j, convert<Scalar>(replica[j]));
    return position_;
  }

  // Writes that position back.
  MANYCHAIN_INLINE void store_position(const Group<Exec>& group, uint32_t level, DoubleVec potential) const {
    const Slots replica = get_replica(group, level);
    for (const uint32_t j : get_coordinates()) replica.set(j, convert<double>(position_[j]));
    if (thread_block_.is_first_warp()) exchange_.set_potential(level, potential);
  }

  // Selects a replica, and sets `point` to it under the level's density.
  MANYCHAIN_HOT_LOOP void load(const Group<Exec>& group, uint32_t level, Point<Exec>& point) const {
    const TemperedDensity<Model> tempered = get_density(level);
    const Slots replica = get_replica(group, level);
    load_position(group, level);
    for (const uint32_t j : get_coordinates()) {
      point.position.set(j, divide(position_[j], tempered.get_scale(j)));
      point.gradient.set(j, convert<Scalar>(replica[get_layout().gradient_slot + j]));
    }
    tempered.temper_gradient(point.gradient);
    point.log_density = tempered.temper_log_density(replica[get_layout().log_density_slot]);
  }

  // A move of the last level, in its coordinates.
  MANYCHAIN_HOT_LOOP void draw_reference(const StepRandom<typename Exec::UInt32Vec>& random,
                                         Point<Exec>& point) const {
    const LadderTables& ladder = launch_.tables.ladder;
    draw_normals<Exec>(thread_block_, random, model_.dimension(), point.position);
    for (const uint32_t j : get_coordinates()) {
      const RealVec draw =
          fma(RealVec(ladder.reference_sds[j]), point.position[j], RealVec(ladder.reference_means[j]));
      point.position.set(j, divide(draw, get_density(get_level_count() - 1).get_scale(j)));
    }
  }

  // Moves the selected replica to `point` where `outcome` says so. The target's density is evaluated again,
  // since it cannot be recovered from a tempered one.
  template <bool WithGradient>
  MANYCHAIN_HOT_LOOP void store(const Group<Exec>& group, uint32_t level, const Point<Exec>& point,
                                const Outcome<RealVec>& outcome, bool is_step) const {
    const TemperedDensity<Model> tempered = get_density(level);
    const Slots replica = get_replica(group, level);
    thread_block_.barrier();
    for (const uint32_t j : get_coordinates())
      position_.set(
          j, select_moved(outcome, tempered.get_scale(j) * point.position[j], convert<Scalar>(replica[j])));
    DoubleVec log_density;
    if constexpr (WithGradient) {
      log_density = model_.log_density_and_gradient(position_, point.gradient);
      for (const uint32_t j : get_coordinates())
        replica.set(get_layout().gradient_slot + j, convert<double>(point.gradient[j]));
    } else {
      log_density = model_.log_density(position_);
    }
    store_position(group, level, log_density - tempered.compute_reference_log_density());
    if (!thread_block_.is_first_warp()) return;
    replica.set(get_layout().log_density_slot, log_density);
    if (!is_step) return;
    const uint32_t rejection_slot = get_layout().rejection_count_slot;
    replica.set(rejection_slot, select_moved(outcome, DoubleVec(0), replica[rejection_slot] + DoubleVec(1)));
    exchange_.add_statistic(group.sums, level, LevelStatistic::acceptance,
                            convert<double>(outcome.acceptance));
  }

  // Swaps, and records the target. `outcome` is that of the move at the target's level. A swap counts as a
  // move too.
  MANYCHAIN_HOT_LOOP void finish_step(const Group<Exec>& group, Outcome<RealVec> outcome,
                                      uint32_t stride_mask) const {
    exchange_.exchange(thread_block_, group.random, group.sums, get_replica(group, 0), get_replica_size());
    const auto add = [&](uint32_t slot, DoubleVec term) {
      Exec::Lanes::add_in_place(group.sums.address(slot), term);
    };
    const Slots target = get_replica(group, 0);
    if (thread_block_.is_first_warp()) {
      outcome.moved =
          convert<Scalar>(select(target[0] == group.state[0], convert<double>(outcome.moved), DoubleVec(1)));
      record_outcome(outcome, target[get_layout().rejection_count_slot], add);
    }
    for (const uint32_t slot : thread_block_.strided_range(get_layout().measured_slot))
      group.state.set(slot, target[slot]);
    for (const uint32_t j : get_coordinates()) position_.set(j, convert<Scalar>(target[j]));
    model_.report(position_, [&](uint32_t quantity, RealVec value) {
      record_moments(launch_.layout, stride_mask, quantity, convert<double>(value), Unweighted(), add);
      group.state.set(get_layout().measured_slot + quantity, convert<double>(value));
    });
    thread_block_.barrier();
  }

 private:
  using Slots = typename Group<Exec>::Slots;

  MANYCHAIN_INLINE const StateLayout& get_layout() const { return launch_.plan.state; }
  MANYCHAIN_INLINE uint32_t get_level_count() const { return launch_.tables.ladder.level_count; }
  MANYCHAIN_INLINE uint32_t get_replica_size() const { return get_layout().measured_slot + 1; }
  MANYCHAIN_INLINE StridedRange get_coordinates() const {
    return thread_block_.strided_range(model_.dimension());
  }
  MANYCHAIN_INLINE Slots get_replica(const Group<Exec>& group, uint32_t level) const {
    return group.state.from(get_layout().get_observed_slot_count() + level * get_replica_size());
  }

  const Launch& launch_;
  typename Exec::ThreadBlock thread_block_;
  Model model_;
  ReplicaExchange<Exec> exchange_;
  typename Exec::Vector position_;  // in the model's coordinates
};

}  // namespace manychain::kernels
