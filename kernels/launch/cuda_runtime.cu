// The Runtime of NVIDIA GPUs. This is the only CUDA file that includes Thrust, which is slow to compile.
#include <cstdio>
#include <map>
#include <mutex>

#include "kernels/launch/cuda_errors.cuh"
#include "kernels/launch/runtime.hpp"
#include "kernels/launch/thrust_tasks.hpp"

namespace manychain::kernels {
namespace {

// Freed memory that a pool keeps for reuse after a synchronisation. The rest returns to the driver.
constexpr std::uint64_t pool_retained_bytes = std::uint64_t{256} << 20;

// Null if the device has no stream-ordered allocator. The pool is private, because the attributes of the
// default one would affect other libraries in the process.
cudaMemPool_t get_memory_pool(int device) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  if (pools.contains(device)) return pools[device];
  int is_supported = 0;
  check(cudaDeviceGetAttribute(&is_supported, cudaDevAttrMemoryPoolsSupported, device),
        "read the device's attributes");
  cudaMemPool_t pool = nullptr;
  if (is_supported != 0) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
    std::uint64_t threshold = pool_retained_bytes;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold), "create a memory pool");
  }
  return pools[device] = pool;
}

ErrorMessage count_devices(int* count) {
  return capture_error([&] { check(cudaGetDeviceCount(count), "find a device"); });
}

// The name is read before a context is created, so that a card that cannot be used still has one.
ErrorMessage describe(int device, DeviceProperties* description) {
  return capture_error([&] {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "describe the device");
    std::snprintf(description->name.data(), description->name.size(), "%s", properties.name);
    description->multiprocessor_count = properties.multiProcessorCount;
    if (properties.major * 10 + properties.minor < 75) {
      throw std::runtime_error(std::string(properties.name) + " is older than compute capability 7.5");
    }
    check(cudaSetDevice(device), "select the device");
    std::size_t total_bytes = 0;
    check(cudaMemGetInfo(&description->free_bytes, &total_bytes), "measure the device's memory");
  });
}

ErrorMessage allocate_pinned(int device, std::size_t bytes, void** memory) {
  return on_device(
      device, [&] { check(cudaHostAlloc(memory, bytes, cudaHostAllocPortable), "allocate pinned memory"); });
}

ErrorMessage allocate(int device, std::size_t bytes, void** memory) {
  return on_device(device, [&] {
    cudaMemPool_t pool = get_memory_pool(device);
    check(pool != nullptr ? cudaMallocFromPoolAsync(memory, bytes, pool, cudaStreamPerThread)
                          : cudaMalloc(memory, bytes),
          "allocate memory");
  });
}

// cudaFree waits for the device, so it is also safe for memory that enqueued operations use.
ErrorMessage release(int device, void* memory) {
  return on_device(device, [&] {
    check(get_memory_pool(device) != nullptr ? cudaFreeAsync(memory, cudaStreamPerThread) : cudaFree(memory),
          "free memory");
  });
}

ErrorMessage clear(int device, void* memory, std::size_t bytes) {
  return on_device(device,
                   [&] { check(cudaMemsetAsync(memory, 0, bytes, cudaStreamPerThread), "clear memory"); });
}

ErrorMessage upload(int device, void* destination, const void* source, std::size_t bytes) {
  return on_device(device, [&] {
    check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread),
          "copy memory to the device");
  });
}

ErrorMessage download(int device, void* destination, const StridedRows* source) {
  return on_device(device, [&] {
    const auto [first, row_bytes, pitch_bytes, row_count] = *source;
    check(row_count == 1
              ? cudaMemcpyAsync(destination, first, row_bytes, cudaMemcpyDeviceToHost, cudaStreamPerThread)
              : cudaMemcpy2DAsync(destination, row_bytes, first, pitch_bytes, row_bytes, row_count,
                                  cudaMemcpyDeviceToHost, cudaStreamPerThread),
          "copy memory from the device");
  });
}

ErrorMessage reduce(int device, Workers* /*workers*/, const SuperchainReduction* reduction, std::size_t first,
                    std::size_t count, Moments* results) {
  return on_device(device, [&] { reduce_with_thrust(*reduction, first, count, results); });
}

ErrorMessage run_task(int device, Workers* /*workers*/, const DeviceTask* task, const bool* skip_flag) {
  return on_device(device, [&] { run_task_with_thrust(*task, skip_flag); });
}

ErrorMessage record_event(int device, void** event) {
  return on_device(device, [&] {
    cudaEvent_t created = nullptr;
    check(cudaEventCreate(&created), "create an event");
    const cudaError_t status = cudaEventRecord(created, cudaStreamPerThread);
    if (status != cudaSuccess) cudaEventDestroy(created);
    check(status, "record an event");
    *event = created;
  });
}

ErrorMessage synchronize(int device) {
  return on_device(device,
                   [] { check(cudaStreamSynchronize(cudaStreamPerThread), "complete a kernel or a copy"); });
}

ErrorMessage get_elapsed_seconds(int device, void* start, void* end, double* seconds) {
  return on_device(device, [&] {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, static_cast<cudaEvent_t>(start), static_cast<cudaEvent_t>(end)),
          "time a kernel");
    *seconds = milliseconds / 1e3;
  });
}

ErrorMessage destroy_event(int device, void* event) {
  return on_device(device,
                   [&] { check(cudaEventDestroy(static_cast<cudaEvent_t>(event)), "destroy an event"); });
}

}  // namespace
}  // namespace manychain::kernels

const manychain::kernels::Runtime* manychain_runtime() {
  using namespace manychain::kernels;
  static const Runtime runtime{.count_devices = count_devices,
                               .describe = describe,
                               .allocate_pinned = allocate_pinned,
                               .allocate = allocate,
                               .release = release,
                               .clear = clear,
                               .upload = upload,
                               .download = download,
                               .reduce = reduce,
                               .run_task = run_task,
                               .record_event = record_event,
                               .synchronize = synchronize,
                               .get_elapsed_seconds = get_elapsed_seconds,
                               .destroy_event = destroy_event};
  return &runtime;
}
