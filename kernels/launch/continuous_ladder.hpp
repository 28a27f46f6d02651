// The program of parallel tempering on a continuous model.
#pragma once

#include "kernels/launch/continuous_replicas.hpp"
#include "kernels/samplers/mode_jump.hpp"

namespace manychain::kernels {

template <class Model, class Transition>
class ContinuousLadder {
 public:
  using Exec = typename Model::Exec;
  using RealVec = typename Exec::RealVec;
  using Parameters = typename Transition::Parameters;

  MANYCHAIN_INLINE ContinuousLadder(const typename Model::Data& data, const Launch& launch,
                                    typename Exec::BlockContext context, typename Exec::Workspace& workspace)
      : launch_(launch),
        replicas_(data, launch, context, workspace),
        transition_(replicas_.dimension(), workspace),
        jump_(launch.tables.ladder, replicas_.dimension(), workspace),
        point_{workspace.template allocate<typename Exec::Scalar>(replicas_.dimension()),
               workspace.template allocate<typename Exec::Scalar>(replicas_.dimension()),
               typename Exec::DoubleVec(0)} {}

  static uint32_t get_parallel_work(const typename Model::Data& data) {
    return Model::get_parallel_work(data);
  }
  static const auto& get_statistic_names() { return ladder_statistic_names; }
  StateLayout get_state_layout() const { return replicas_.get_state_layout(); }

  // With a stale cache, an extra first iteration only evaluates the replicas, so that the model has few call
  // sites.
  MANYCHAIN_HOT_LOOP void run(Group<Exec> group) {
    if (group.steps.is_cache_stale) replicas_.copy_start(group);
    Thinning thinning(launch_.layout, group.steps.recorded_step_count);
    const uint32_t end = group.steps.first_step + group.steps.step_count;
    for (bool is_step = !group.steps.is_cache_stale; !is_step || group.random.step < end; is_step = true) {
      Outcome<RealVec> outcome{RealVec(0), RealVec(0), RealVec(0)};
      MANYCHAIN_KEEP_LOOP
      for (uint32_t level = launch_.tables.ladder.level_count; level-- > 0;) {
        replicas_.load(group, level, point_);
        if (is_step) outcome = move_point(level, get_level_random(group.random, level));
        replicas_.template store<Transition::cached_fields == CachedFields::gradient>(group, level, point_,
                                                                                      outcome, is_step);
      }
      if (!is_step) continue;
      replicas_.finish_step(group, outcome, thinning.advance());
      ++group.random.step;
    }
  }

 private:
  MANYCHAIN_INLINE Outcome<RealVec> move_point(uint32_t level,
                                               const StepRandom<typename Exec::UInt32Vec>& random) {
    if (level + 1 == launch_.tables.ladder.level_count) {
      replicas_.draw_reference(random, point_);
      return {RealVec(1), RealVec(1), RealVec(0)};
    }
    const TemperedDensity<Model> density = replicas_.get_density(level);
    RealVec has_jumped(0);
    if constexpr (requires { requires Model::may_have_several_modes; }) {
      if (launch_.tables.ladder.jump_count > 0)
        has_jumped = jump_.step(density, replicas_.get_thread_block(),
                                get_level_random(random, extra_stream_level), point_);
    }
    const Parameters& parameters = launch_.parameters.get<Parameters>();
    // An optimum is an auxiliary variable of one level, so it is drawn again and never swapped.
    if constexpr (Transition::cached_fields == CachedFields::optimum)
      transition_.fill_cache(density, replicas_.get_thread_block(), parameters, random, point_);
    Outcome<RealVec> outcome =
        transition_.step(density, replicas_.get_thread_block(), parameters, random, point_);
    outcome.moved = max(outcome.moved, has_jumped);
    return outcome;
  }

  const Launch& launch_;
  ContinuousReplicas<Model> replicas_;
  Transition transition_;
  ModeJump<Model> jump_;
  Point<Exec> point_;  // in the level's coordinates
};

}  // namespace manychain::kernels
