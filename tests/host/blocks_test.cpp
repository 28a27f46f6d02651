// The launch shapes that real cards would get.
#include <gtest/gtest.h>

#include "kernels/launch/blocks.hpp"
#include "kernels/models/potts.hpp"
#include "kernels/models/regression.hpp"

namespace manychain::kernels {
namespace {

constexpr GridLimits h100{132, std::size_t{227} * 1024};
constexpr GridLimits t4{40, std::size_t{64} * 1024};

struct NoHardware {};

template <uint32_t SizeClass>
using Exec = Execution<ScalarLanes, GpuContext<NoHardware>, float, SizeClass>;

template <class Program>
LaunchPlan plan_launch(const auto& data, uint32_t chain_count, GridLimits limits,
                       uint32_t resident_warp_count) {
  return plan_blocks<Program>(data, Launch{.group_count = chain_count / 32}, limits,
                              [&](uint32_t warp_count, std::size_t shared_bytes) {
                                return std::min<uint32_t>(resident_warp_count / warp_count,
                                                          limits.shared_bytes_per_block / (shared_bytes + 1));
                              });
}

template <uint32_t SizeClass>
LaunchPlan plan_hmc(uint32_t row_count, uint32_t column_count, uint32_t chain_count, GridLimits limits) {
  const HalfDesign design{.panel_count = row_count / 16, .chunk_count = (column_count + 15) / 16};
  return plan_launch<Continuous<Hmc>::On<Probit<Exec<SizeClass>>>>(
      RegressionData{nullptr, nullptr, row_count / 4, column_count, design}, chain_count, limits, 8);
}

TEST(LaunchShape, FourThousandChainsGiveAnH100OneLargeBlockPerMultiprocessor) {
  const LaunchPlan plan = plan_hmc<8>(532, 8, 4096, h100);
  EXPECT_EQ(plan.block_count, 128);
  EXPECT_GE(plan.warp_count, 7);
  EXPECT_EQ(plan.workspace_bytes, 0);
}

TEST(LaunchShape, TheLargestSizeClassStaysInAnH100sSharedMemory) {
  const LaunchPlan plan = plan_hmc<64>(10000, 64, 4096, h100);
  EXPECT_EQ(plan.warp_count, 8);
  EXPECT_GT(plan.shared_bytes, 0);
  EXPECT_LE(plan.shared_bytes, h100.shared_bytes_per_block);
}

TEST(LaunchShape, WhatDoesNotFitGoesToAGlobalWorkspaceThatDoesNotGrowWithTheChains) {
  const LaunchPlan plan = plan_hmc<unbounded_size_class>(5000, 500, 65536, t4);
  EXPECT_EQ(plan.shared_bytes, 0);
  EXPECT_EQ(plan.workspace_bytes, plan.block_count * plan.block_workspace_bytes);
  EXPECT_LE(plan.block_count * plan.warp_count, 8 * t4.multiprocessor_count);
  EXPECT_LE(plan_hmc<unbounded_size_class>(5000, 500, 1 << 20, t4).workspace_bytes, 8 * plan.workspace_bytes);
}

TEST(LaunchShape, RowsAreSplitOnlyWhenChainsAreFewAndRowsMany) {
  EXPECT_EQ(plan_hmc<32>(1'000'000, 20, 256, h100).split_count, 16);
  EXPECT_EQ(plan_hmc<32>(1'000'000, 20, 32, h100).split_count, 32);
  EXPECT_EQ(plan_hmc<32>(1'000'000, 20, 4096, h100).split_count, 1);
  EXPECT_EQ(plan_hmc<32>(532, 20, 256, h100).split_count, 1);
  EXPECT_EQ(plan_hmc<32>(1'000'000, 20, 256, {132, h100.shared_bytes_per_block, false}).split_count, 1);
}

TEST(LaunchShape, SiteKernelsGetSeveralWarpsOnlyForLongRunsOfIndependentSites) {
  using Program = SingleSite<ConditionalUpdate, Gibbs>::On<Potts<Exec<4>>>;
  PottsData data{{4096, 4, 1, 4}, 64, 0.85};
  EXPECT_EQ(plan_launch<Program>(data, 4096, h100, 32).warp_count, 1);
  const uint32_t run_end = 0;
  data.run_ends = &run_end;
  data.mean_run_length = 2048;
  EXPECT_GE(plan_launch<Program>(data, 4096, h100, 32).warp_count, 12);
}

}  // namespace
}  // namespace manychain::kernels
