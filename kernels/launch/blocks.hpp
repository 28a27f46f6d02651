// The parts of a GPU launch that need no CUDA call: the grid configuration and each thread's entry point.
#pragma once

#include <algorithm>
#include <limits>

#include "kernels/launch/module_builder.hpp"

namespace manychain::kernels {

// The BlockContext of a GPU. A block processes one group, and each warp has one thread for each chain.
template <class Hardware>
struct GpuContext {
  uint32_t warp;
  uint32_t warp_count;
  Hardware hardware;
  uint32_t split_index = 0;
  uint32_t split_count = 1;
  LaneArray<ScalarLanes, double> exchange{};  // [slot][split], in global memory

  MANYCHAIN_INLINE uint32_t warp_index() const { return warp; }
  MANYCHAIN_INLINE uint32_t size() const { return warp_count; }
  MANYCHAIN_INLINE void barrier() const { hardware.wait_for_block(); }
  // A block barrier for warps that reach it from different call sites, which __syncthreads does not allow.
  MANYCHAIN_INLINE void diverged_barrier() const { hardware.wait_for_diverged_block(); }

  MANYCHAIN_INLINE bool is_first_split() const { return split_index == 0; }
  // A grid barrier if the group is split. Every block of the grid must call it the same number of times.
  MANYCHAIN_INLINE void wait_for_splits() const {
    if (split_count > 1) hardware.wait_for_grid();
  }
};

struct GridLimits {
  uint32_t multiprocessor_count;
  std::size_t shared_bytes_per_block;
  bool has_grid_barrier = true;
};

// A block has 65,536 registers: 128 for each thread with 16 warps, and the per-thread maximum with 8.
template <class Exec, class Data>
inline constexpr uint32_t max_warp_count = is_single<typename Exec::RealVec> && !requires {
  Data::needs_all_registers;
} && (Data::SizeClasses::size() == 0 || (Exec::size_class > 0 && Exec::size_class <= 4)) ? 16 : 8;

template <class Program, class Data>
concept Splittable = requires(const Data& data) { Program::get_split_requirements(data); };

template <class Program, class Data>
uint32_t get_parallel_work(const Data& data, [[maybe_unused]] const Launch& launch) {
  if constexpr (requires { Program::get_parallel_work(data, launch.tables); }) {
    return Program::get_parallel_work(data, launch.tables);
  } else {
    return Program::get_parallel_work(data);
  }
}

// The relative duration of a step on the busiest multiprocessor, which runs its blocks in waves of
// `resident_block_count`.
inline double estimate_step_cost(uint32_t work, uint32_t warp_count, uint32_t block_count,
                                 uint32_t resident_block_count) {
  constexpr double serial_work = 2;
  constexpr uint32_t saturating_warp_count = 12;  // fewer warps are latency-bound, and no faster
  const auto get_wave_cost = [&](uint32_t blocks) {
    return blocks == 0 ? 0 : std::max(saturating_warp_count, blocks * warp_count);
  };
  const uint32_t work_per_warp = (work + warp_count - 1) / warp_count;
  const uint32_t full_wave_count = block_count / resident_block_count;
  return (work_per_warp + serial_work) *
         (static_cast<double>(full_wave_count) * get_wave_cost(resident_block_count) +
          get_wave_cost(block_count % resident_block_count));
}

// count_resident_blocks(warp_count, shared_bytes) returns the occupancy of one multiprocessor.
template <class Program, class Data, class Occupancy>
LaunchPlan plan_blocks(const Data& data, const Launch& launch, GridLimits limits,
                       Occupancy count_resident_blocks) {
  using Exec = typename Program::Exec;
  constexpr double global_workspace_slowdown = 2;
  SplitRequirements split;
  if constexpr (Splittable<Program, Data>) split = Program::get_split_requirements(data);
  // Groups that take different numbers of evaluations cannot share grid barriers.
  if (requires { requires Program::has_variable_length; } && launch.group_count > 1) split = {};
  // At most one block for each multiprocessor, so that all are resident at a grid barrier.
  const uint32_t split_count =
      limits.has_grid_barrier
          ? std::clamp(limits.multiprocessor_count / launch.group_count, 1U, split.max_split_count)
          : 1;
  const uint32_t work = (get_parallel_work<Program>(data, launch) + split_count - 1) / split_count;
  const uint32_t blocks_per_multiprocessor = (launch.group_count - 1) / limits.multiprocessor_count + 1;
  const uint32_t requested_warp_count = std::min(launch.requested_warp_count, max_warp_count<Exec, Data>);

  LaunchPlan best;
  std::size_t global_bytes = 0;
  double min_cost = std::numeric_limits<double>::infinity();
  for (uint32_t warp_count = 1;
       warp_count <= (requested_warp_count > 0 ? requested_warp_count : max_warp_count<Exec, Data>);
       ++warp_count) {
    const ProgramRequirements requirements = measure_requirements<Program>(data, launch, {0, warp_count, {}});
    const bool is_shared = requirements.workspace_bytes <= limits.shared_bytes_per_block;
    if (!is_shared && Exec::is_in_shared_memory && warp_count > 1) break;
    const std::size_t shared_bytes = is_shared ? requirements.workspace_bytes : 0;
    const uint32_t resident_block_count = std::max(1U, count_resident_blocks(warp_count, shared_bytes));
    const double cost =
        estimate_step_cost(work, warp_count, blocks_per_multiprocessor, resident_block_count) *
        (is_shared ? 1 : global_workspace_slowdown);
    if (requested_warp_count == 0 && cost >= min_cost) continue;
    min_cost = cost;
    global_bytes = requirements.global_bytes;
    // Global memory is allocated for the resident blocks alone, which take the groups in turn.
    const uint32_t block_count =
        is_shared && global_bytes == 0
            ? launch.group_count
            : std::min(launch.group_count, resident_block_count * limits.multiprocessor_count);
    best = {.state = requirements.state,
            .warp_count = warp_count,
            .block_count = block_count,
            .shared_bytes = shared_bytes,
            .block_workspace_bytes = requirements.workspace_bytes - shared_bytes,
            .split_count = split_count};
  }
  if (const std::size_t block_bytes = best.block_workspace_bytes + global_bytes;
      block_bytes > 0 && split_count == 1)
    best.block_count = std::clamp<std::size_t>(launch.max_workspace_bytes / block_bytes, 1, best.block_count);
  const std::size_t exchange_bytes =
      split_count > 1 ? split.exchange_slot_count * sizeof(double) * ScalarLanes::group_width : 0;
  best.workspace_bytes =
      (best.block_workspace_bytes + exchange_bytes + global_bytes) * best.block_count * split_count;
  return best;
}

struct ThreadIndex {
  uint32_t block;
  uint32_t split;
  uint32_t warp;
  uint32_t lane;
};

template <class Program, class Data>
MANYCHAIN_INLINE void run_thread(const Data& data, const Launch& launch,
                                 decltype(Program::Exec::BlockContext::hardware) hardware, ThreadIndex thread,
                                 std::byte* shared_memory) {
  if (launch.is_skipped()) return;
  const LaunchPlan& plan = launch.plan;
  typename Program::Exec::BlockContext context{thread.warp, plan.warp_count, hardware};
  if constexpr (Splittable<Program, Data>) {
    context.split_index = thread.split;
    context.split_count = plan.split_count;
    if (plan.split_count > 1) {
      std::byte* const buffers =
          launch.workspace + plan.block_workspace_bytes * plan.block_count * plan.split_count;
      context.exchange = LaneArray<ScalarLanes, double>(reinterpret_cast<double*>(buffers) + thread.lane)
                             .from(thread.block * plan.split_count *
                                   Program::get_split_requirements(data).exchange_slot_count);
    }
  }
  std::byte* memory = shared_memory;
  if (!Program::Exec::is_in_shared_memory && plan.block_workspace_bytes > 0)
    memory = launch.workspace + plan.block_workspace_bytes * (thread.block * plan.split_count + thread.split);
  Workspace<ScalarLanes> workspace(
      memory, thread.lane,
      {launch.workspace + plan.workspace_bytes, thread.block * plan.split_count + thread.split,
       plan.block_count * plan.split_count});
  Program program(data, launch, context, workspace);
  for (uint32_t group = thread.block; group < launch.group_count; group += plan.block_count)
    run_group(program, launch, context, group, thread.lane);
}

}  // namespace manychain::kernels
