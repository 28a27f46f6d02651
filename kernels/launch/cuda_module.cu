// A module for the GPU: MANYCHAIN_MODEL, in scalar lanes, with one block for each group.
#include <cooperative_groups.h>
#include <device_launch_parameters.h>

#include "kernels/exec/tensor_cores.hpp"
#include "kernels/launch/blocks.hpp"
#include "kernels/launch/cuda_errors.cuh"
#include MANYCHAIN_MODEL_HEADER

namespace manychain::kernels {

extern __shared__ __align__(16) std::byte shared_memory[];

#if defined(__CUDACC__)  // clang-tidy reads this file as C++, with the emulated warp
struct CudaHardware : CudaWarp {
  static __device__ __forceinline__ void wait_for_block() { __syncthreads(); }
  static __device__ __forceinline__ void wait_for_diverged_block() { __barrier_sync(0); }
  static __device__ __forceinline__ void wait_for_grid() { cooperative_groups::this_grid().sync(); }
};
#endif

namespace {

constexpr uint32_t warp_size = ScalarLanes::group_width;

template <class Program, class Data>
__global__ void __launch_bounds__(max_warp_count<typename Program::Exec, Data>* warp_size, 1)
    run_chains(const __grid_constant__ Data data, const __grid_constant__ Launch launch) {
  const uint32_t warp = __shfl_sync(~0U, threadIdx.y, 0);  // lets the compiler treat it as warp-uniform
  run_thread<Program>(data, launch, {}, {blockIdx.x, blockIdx.y, warp, threadIdx.x}, shared_memory);
}

template <class Program, class Data>
const void* get_kernel_address() {
  return reinterpret_cast<const void*>(&run_chains<Program, Data>);
}

uint32_t get_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, device), "read the device's attributes");
  return static_cast<uint32_t>(value);
}

struct CudaBackend {
  using Lanes = ScalarLanes;
  using BlockContext = GpuContext<CudaHardware>;
  static constexpr bool uses_size_classes = true;

  template <class Program, class Data>
  static ErrorMessage plan(const Data& data, const Launch& launch, LaunchPlan& plan) {
    return on_device(launch.device, [&] {
      const void* const kernel = get_kernel_address<Program, Data>();
      const uint32_t shared_bytes = get_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, launch.device);
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(shared_bytes)),
            "load the kernel");
      const auto count_resident_blocks = [&](uint32_t warp_count, std::size_t bytes) {
        int count = 0;
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel,
                                                            static_cast<int>(warp_size * warp_count), bytes),
              "compute the kernel's occupancy");
        return static_cast<uint32_t>(count);
      };
      const GridLimits limits{get_attribute(cudaDevAttrMultiProcessorCount, launch.device), shared_bytes,
                              get_attribute(cudaDevAttrCooperativeLaunch, launch.device) != 0};
      plan = plan_blocks<Program>(data, launch, limits, count_resident_blocks);
    });
  }

  // Each host thread has its own stream, so the kernels of several threads run concurrently.
  template <class Program, class Data>
  static ErrorMessage run(const Data& data, const Launch& launch) {
    return on_device(launch.device, [&] {
      const LaunchPlan& plan = launch.plan;
      std::array<void*, 2> arguments{const_cast<Data*>(&data), const_cast<Launch*>(&launch)};
      cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative};
      cooperative.val.cooperative = plan.split_count > 1;
      const cudaLaunchConfig_t configuration{
          dim3(std::min(plan.block_count, launch.group_count), plan.split_count),
          dim3(warp_size, plan.warp_count),
          plan.shared_bytes,
          cudaStreamPerThread,
          &cooperative,
          1};
      check(cudaLaunchKernelExC(&configuration, get_kernel_address<Program, Data>(), arguments.data()),
            "launch the kernel");
    });
  }
};

}  // namespace
}  // namespace manychain::kernels

const manychain::kernels::Module* manychain_module() {
  using namespace manychain::kernels;
  return ModuleBuilder<CudaBackend, MANYCHAIN_MODEL>::get_module();
}
