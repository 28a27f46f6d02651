// The program of parallel tempering on a discrete model.
#pragma once

#include "kernels/launch/sweep_chains.hpp"

namespace manychain::kernels {

// A sweep with parameters is constructed from those, and any other from the launch's tables.
template <class Sweep>
struct SweepArguments {
  using Parameters = NoParameters;
  static MANYCHAIN_INLINE const SamplerTables& get(const Launch& launch) { return launch.tables; }
};

template <class Sweep>
  requires requires { typename Sweep::Parameters; }
struct SweepArguments<Sweep> {
  using Parameters = typename Sweep::Parameters;
  static MANYCHAIN_INLINE const Parameters& get(const Launch& launch) {
    return launch.parameters.get<Parameters>();
  }
};

// The potential is the log density, and the reference is uniform on each site's remaining values. A replica
// is the words of a state and then its ReplicaStage.
template <class Model, class Sweep>
class SweepLadder {
 public:
  using Exec = typename Model::Exec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using Parameters = typename SweepArguments<Sweep>::Parameters;

  MANYCHAIN_INLINE SweepLadder(const typename Model::Data& data, const Launch& launch,
                               typename Exec::BlockContext context, typename Exec::Workspace& workspace)
      : launch_(launch),
        data_(data),
        thread_block_(context, workspace),
        replicas_(workspace.template allocate<uint32_t>(get_level_count() * get_replica_size())),
        sweep_(data, SweepArguments<Sweep>::get(launch), thread_block_, workspace),
        exchange_(launch.tables.ladder, launch.layout, workspace),
        recorder_(data, launch.layout) {}

  static uint32_t get_parallel_work(const SiteData& data, const SamplerTables& tables) {
    if constexpr (is_warp_private) {
      return 4 * tables.ladder.level_count;
    } else {
      return Sweep::get_parallel_work(data, tables);
    }
  }

  static const auto& get_statistic_names() { return ladder_statistic_names; }

  StateLayout get_state_layout() const {
    return {.measured_slot = data_.get_word_count(),
            .slot_count = recorder_.get_slot_count() + get_level_count() * get_replica_size(),
            .replica_slot_count = get_level_count() * get_replica_size()};
  }

  MANYCHAIN_INLINE void run(Group<Exec> group) {
    load(group);
    Thinning thinning(launch_.layout, group.steps.recorded_step_count);
    for (uint32_t step = 0; step < group.steps.step_count; ++step, ++group.random.step) {
      advance_replicas(group.random);
      exchange_.exchange(thread_block_, group.random, group.sums, replicas_, get_replica_size());
      recorder_.record(thread_block_, group, replicas_, thinning.advance());
    }
    for (const uint32_t i : thread_block_.strided_range(get_level_count() * get_replica_size()))
      group.state.set(recorder_.get_slot_count() + i, convert<double>(replicas_[i]));
    thread_block_.barrier();
  }

 private:
  static constexpr bool is_warp_private = requires { requires Sweep::is_warp_private; };

  MANYCHAIN_INLINE uint32_t get_level_count() const { return launch_.tables.ladder.level_count; }
  MANYCHAIN_INLINE uint32_t get_replica_size() const { return data_.get_word_count() + 1; }
  MANYCHAIN_INLINE SiteState<Exec> get_replica(uint32_t level) const {
    return {data_, replicas_.from(level * get_replica_size())};
  }

  MANYCHAIN_INLINE void load(const Group<Exec>& group) const {
    const uint32_t word_count = data_.get_word_count();
    for (const uint32_t level : thread_block_.strided_range(get_level_count())) {
      const auto stored = group.state.from(recorder_.get_slot_count() + level * get_replica_size());
      const auto words = get_replica(level).get_words();
      const auto is_unset = stored[word_count] == typename Exec::DoubleVec(0);
      for (uint32_t i = 0; i < word_count; ++i)
        words.set(i, convert<uint32_t>(select(is_unset, group.state[i], stored[i])));
      words.set(word_count, max(convert<uint32_t>(stored[word_count]),
                                UInt32Vec(static_cast<uint32_t>(ReplicaStage::started))));
    }
    thread_block_.barrier();
  }

  MANYCHAIN_INLINE void advance_replicas(const StepRandom<UInt32Vec>& random) {
    const uint32_t reference_level = get_level_count() - 1;
    const auto sweep_level = [&](uint32_t level) {
      sweep_.sweep(thread_block_, get_replica(level), launch_.tables.ladder.levels[level].inverse_temperature,
                   get_level_random(random, level));
    };
    if constexpr (!is_warp_private) {
      for (uint32_t level = 0; level < reference_level; ++level) {
        sweep_level(level);
        thread_block_.barrier();
      }
    }
    for (const uint32_t level : thread_block_.strided_range(get_level_count())) {
      if (level == reference_level) {
        get_replica(level).draw_uniformly(launch_.tables.domains, get_level_random(random, level));
      } else if constexpr (is_warp_private) {
        sweep_level(level);
      }
      exchange_.set_potential(level, Model(data_, get_replica(level).get_words()).compute_log_density(0, 1));
    }
  }

  const Launch& launch_;
  const typename Model::Data& data_;
  typename Exec::ThreadBlock thread_block_;
  typename Exec::template Array<uint32_t> replicas_;
  Sweep sweep_;
  ReplicaExchange<Exec> exchange_;
  StateRecorder<Model> recorder_;
};

}  // namespace manychain::kernels
