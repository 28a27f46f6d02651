// The program of parallel tempering on a zero-inflated Poisson table.
#pragma once

#include "kernels/launch/continuous_replicas.hpp"
#include "kernels/samplers/count_table_gibbs.hpp"

namespace manychain::kernels {

// Only the Poisson terms are tempered, given the structural-zero indicators, so every level has conjugate
// conditionals. A replica need not keep its indicators: they enter the potential, and are then drawn again.
template <class Model>
class CountTableLadder {
 public:
  using Exec = typename Model::Exec;
  using Parameters = CountTableParameters;

  MANYCHAIN_INLINE CountTableLadder(const typename Model::Data& data, const Launch& launch,
                                    typename Exec::BlockContext context, typename Exec::Workspace& workspace)
      : launch_(launch),
        replicas_(data, launch, context, workspace),
        transition_(replicas_.dimension(), workspace) {}

  static uint32_t get_parallel_work(const typename Model::Data& data) {
    return Model::get_parallel_work(data);
  }
  static const auto& get_statistic_names() { return ladder_statistic_names; }
  StateLayout get_state_layout() const { return replicas_.get_state_layout(); }

  MANYCHAIN_HOT_LOOP void run(Group<Exec> group) {
    if (group.steps.is_cache_stale) replicas_.copy_start(group);
    Thinning thinning(launch_.layout, group.steps.recorded_step_count);
    const LadderTables& ladder = launch_.tables.ladder;
    for (uint32_t step = 0; step < group.steps.step_count; ++step, ++group.random.step) {
      Outcome<typename Exec::RealVec> outcome{};
      MANYCHAIN_KEEP_LOOP
      for (uint32_t level = ladder.level_count; level-- > 0;) {
        const Model model = replicas_.get_model().temper(ladder.levels[level].inverse_temperature);
        const auto random = get_level_random(group.random, level);
        Point<Exec> point{replicas_.load_position(group, level)};
        // There the step draws alpha and beta independently of their last values.
        if (level + 1 == ladder.level_count)
          model.draw_reference_probabilities(point.position, get_level_random(random, extra_stream_level));
        outcome = transition_.step(model, replicas_.get_thread_block(), launch_.parameters.get<Parameters>(),
                                   random, point);
        replicas_.store_position(group, level, replicas_.get_model().compute_potential(point.position));
      }
      replicas_.finish_step(group, outcome, thinning.advance());
    }
  }

 private:
  const Launch& launch_;
  ContinuousReplicas<Model> replicas_;
  CountTableGibbs<Model> transition_;
};

}  // namespace manychain::kernels
