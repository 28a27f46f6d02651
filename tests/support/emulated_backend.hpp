// The GPU's code path on the host: scalar lanes, size classes, tensor cores, and a real thread for each warp
// of the blocks that share a group.
#pragma once

#include <deque>
#include <thread>
#include <vector>

#include "kernels/launch/blocks.hpp"
#include "tests/support/emulated_warp.hpp"

namespace manychain::kernels {

struct EmulatedBackend {
  using Lanes = ScalarLanes;
  using BlockContext = GpuContext<EmulatedWarp>;
  static constexpr bool uses_size_classes = true;

  // Small enough that tests reach global workspaces, blocks that process several groups, and split groups.
  static constexpr GridLimits limits{.multiprocessor_count = 4,
                                     .shared_bytes_per_block = std::size_t{108} * 1024};

  template <class Program, class Data>
  static ErrorMessage plan(const Data& data, const Launch& launch, LaunchPlan& plan) {
    plan = plan_blocks<Program>(data, launch, limits, [](uint32_t warp_count, std::size_t /*shared_bytes*/) {
      return 8 / warp_count;
    });
    return nullptr;
  }

  template <class Program, class Data>
  static ErrorMessage run(const Data& data, const Launch& launch) {
    const LaunchPlan& plan = launch.plan;
    std::barrier<> grid_barrier(std::ptrdiff_t{plan.warp_count} * plan.split_count);
    std::deque<std::barrier<>> block_barriers;
    std::vector<std::vector<std::byte>> shared_memories;
    for (uint32_t split = 0; split < plan.split_count; ++split) {
      block_barriers.emplace_back(plan.warp_count);
      shared_memories.emplace_back(plan.shared_bytes);
    }
    const auto run_warp = [&](uint32_t split, uint32_t warp) {
      EmulatedWarp::run({&block_barriers[split], &grid_barrier}, [&](EmulatedWarp hardware) {
        const uint32_t lane = hardware.get_lane();
        for (uint32_t block = 0; block < std::min(plan.block_count, launch.group_count); ++block) {
          if (warp == 0 && lane == 0) std::ranges::fill(shared_memories[split], std::byte{0xFF});  // NaN
          hardware.wait_for_block();
          run_thread<Program>(data, launch, hardware, {block, split, warp, lane},
                              shared_memories[split].data());
          hardware.wait_for_block();
        }
      });
    };
    std::vector<std::jthread> warps;
    for (uint32_t index = 1; index < plan.warp_count * plan.split_count; ++index)
      warps.emplace_back(run_warp, index / plan.warp_count, index % plan.warp_count);
    run_warp(0, 0);
    return nullptr;
  }
};

}  // namespace manychain::kernels
