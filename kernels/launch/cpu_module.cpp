// A module for the CPU: MANYCHAIN_MODEL, in SIMD lanes.
#include <vector>

#include "kernels/exec/simd_lanes.hpp"
#include "kernels/exec/subnormals.hpp"
#include "kernels/launch/cpu_context.hpp"
#include "kernels/launch/module_builder.hpp"
#include MANYCHAIN_MODEL_HEADER

namespace manychain::kernels {
namespace {

struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

// By default each thread runs whole groups. Returns true if dividing one group's rows among the threads gives
// a higher utilization.
template <class Data>
bool should_partition_rows(const Data& data, const Launch& launch) {
  if constexpr (requires { data.parts(); }) {
    return launch.workers->estimate_utilization(data.parts()) >
           1.1 * launch.workers->estimate_utilization(launch.group_count);
  } else {
    return false;
  }
}

struct CpuBackend {
  using Lanes = SimdLanes;
  using BlockContext = CpuContext;
  // Vectors of any length stream through the first-level cache as fast as the arithmetic can use them.
  static constexpr bool uses_size_classes = false;

  template <class Program, class Data>
  static ErrorMessage plan(const Data& data, const Launch& launch, LaunchPlan& plan) {
    const ProgramRequirements requirements =
        measure_requirements<Program>(data, launch, CpuContext(launch.chain_count, nullptr));
    plan = {.state = requirements.state, .warp_count = 1, .shared_bytes = requirements.workspace_bytes};
    return nullptr;
  }

  template <class Program, class Data>
  static ErrorMessage run(const Data& data, const Launch& launch) {
    if (launch.is_skipped()) return nullptr;
    Workers* const row_workers = should_partition_rows(data, launch) ? launch.workers : nullptr;
    const auto run_groups = [&](const auto& claim) {
      [[maybe_unused]] const FlushSubnormals flush;
      std::vector<CacheLine> memory(launch.plan.shared_bytes / sizeof(CacheLine) + 1);
      Workspace<Lanes> workspace(reinterpret_cast<std::byte*>(memory.data()), 0);
      const CpuContext context(launch.chain_count, row_workers);
      Program program(data, launch, context, workspace);
      for (std::size_t group = 0; claim(group);)
        run_group(program, launch, context, static_cast<uint32_t>(group), 0);
    };
    return capture_error([&] {
      if (row_workers == nullptr) return launch.workers->distribute(launch.group_count, run_groups);
      std::size_t next = 0;
      run_groups([&](std::size_t& group) { return (group = next++) < launch.group_count; });
    });
  }
};

}  // namespace
}  // namespace manychain::kernels

const manychain::kernels::Module* manychain_module() {
  using namespace manychain::kernels;
  return ModuleBuilder<CpuBackend, MANYCHAIN_MODEL>::get_module();
}
