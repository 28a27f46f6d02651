// The swaps of non-reversible parallel tempering: Syed and others, arXiv:1905.02939.
#pragma once

#include "kernels/accumulators/sum_layout.hpp"
#include "kernels/random/step_random.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/sampler_tables.hpp"

namespace manychain::kernels {

// The last slot of each replica. A zeroed state is unset, and then takes the chain's start.
enum class ReplicaStage : uint32_t { unset, started, left_reference, reached_target };

inline constexpr std::array ladder_statistic_names{"round_trips"};

// The random numbers of a level's own moves, which differ from those of the swaps in the stream's high bits.
template <class UInt32Vec>
MANYCHAIN_INLINE StepRandom<UInt32Vec> get_level_random(StepRandom<UInt32Vec> random, uint32_t level) {
  random.stream ^= (level + 1) << 22;
  return random;
}

// For a second move at a level, as get_level_random(random of the level, this). Its bit is above every
// level's.
inline constexpr uint32_t extra_stream_level = 511;

// A level's log density is the reference's plus the inverse temperature times the potential.
template <class Exec>
class ReplicaExchange {
 public:
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Sums = typename Exec::template Array<double>;

  MANYCHAIN_INLINE ReplicaExchange(const LadderTables& ladder, const SumLayout& layout,
                                   typename Exec::Workspace& workspace)
      : ladder_(ladder),
        layout_(layout),
        potentials_(workspace.template allocate<double>(ladder.level_count)) {}

  // By one warp for each level. A potential that is not finite counts as the lowest.
  MANYCHAIN_INLINE void set_potential(uint32_t level, DoubleVec potential) const {
    potentials_.set(level,
                    select(abs(potential) < DoubleVec(-min_potential), potential, DoubleVec(min_potential)));
  }

  MANYCHAIN_INLINE void add_statistic(Sums sums, uint32_t level, LevelStatistic statistic,
                                      DoubleVec term) const {
    Exec::Lanes::add_in_place(sums.address(layout_.statistic_slot(get_statistic_index(level, statistic))),
                              term);
  }

  // Proposes to swap the even pairs of levels at even steps, and the odd pairs at odd ones. Every warp must
  // call it, and it starts and ends with a barrier.
  template <class T>
  MANYCHAIN_HOT_LOOP void exchange(const typename Exec::ThreadBlock& thread_block,
                                   const StepRandom<typename Exec::UInt32Vec>& random, Sums sums,
                                   LaneArray<typename Exec::Lanes, T> replicas, uint32_t replica_size) const {
    using Value = typename Exec::Lanes::template Of<T>;
    thread_block.barrier();
    for (const uint32_t level : thread_block.strided_range(ladder_.level_count - 1)) {
      const RealVec acceptance = measure_pair(level, sums);
      if ((level + random.step) % 2 != 0) continue;
      const RealVec flag =
          select(random.template uniforms<Scalar>(level)[0] < acceptance, RealVec(1), RealVec(0));
      const auto is_swapped = convert<T>(flag) > Value(0);
      const auto cold = replicas.from(level * replica_size);
      for (uint32_t slot = 0; slot < replica_size; ++slot) {
        const Value cold_value = cold[slot];
        const Value hot_value = cold[replica_size + slot];
        cold.set(slot, select(is_swapped, hot_value, cold_value));
        cold.set(replica_size + slot, select(is_swapped, cold_value, hot_value));
      }
    }
    thread_block.barrier();
    if (thread_block.is_first_warp()) {
      const auto to_value = [](ReplicaStage stage) { return Value(static_cast<uint32_t>(stage)); };
      const auto target = replicas.from(replica_size - 1);
      const auto reference = replicas.from(ladder_.level_count * replica_size - 1);
      target.set(0, select(target[0] == to_value(ReplicaStage::left_reference),
                           to_value(ReplicaStage::reached_target), target[0]));
      const Value has_returned =
          select(reference[0] == to_value(ReplicaStage::reached_target), Value(1), Value(0));
      Exec::Lanes::add_in_place(sums.address(layout_.statistic_slot(0)), convert<double>(has_returned));
      reference.set(0, to_value(ReplicaStage::left_reference));
    }
    thread_block.barrier();
  }

 private:
  static constexpr double min_potential = -1e30;

  // Returns the probability of a swap with the next level. The two bridge terms are those of Bennett's
  // estimator of the ratio of the levels' normalizing constants, which is consistent for any guess.
  MANYCHAIN_INLINE RealVec measure_pair(uint32_t level, Sums sums) const {
    const LadderLevel cold = ladder_.levels[level];
    const DoubleVec gap(cold.inverse_temperature - ladder_.levels[level + 1].inverse_temperature);
    const DoubleVec cold_term = gap * potentials_[level] - DoubleVec(cold.log_ratio_guess);
    const DoubleVec hot_term = gap * potentials_[level + 1] - DoubleVec(cold.log_ratio_guess);
    const RealVec acceptance = Metropolis::probability(convert<Scalar>(hot_term - cold_term));
    const auto add = [&](LevelStatistic statistic, RealVec term) {
      add_statistic(sums, level, statistic, convert<double>(term));
    };
    add(LevelStatistic::rejection, RealVec(1) - acceptance);
    add(LevelStatistic::cold_bridge, Barker::probability(convert<Scalar>(-cold_term)));
    add(LevelStatistic::hot_bridge, Barker::probability(convert<Scalar>(hot_term)));
    add_statistic(sums, level, LevelStatistic::potential, potentials_[level]);
    return acceptance;
  }

  const LadderTables& ladder_;
  const SumLayout& layout_;
  Sums potentials_;
};

}  // namespace manychain::kernels
