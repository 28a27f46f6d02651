#include "host/runtime/host_runtime.hpp"

#include <unistd.h>

#include <chrono>
#include <cstring>
#include <new>

#include "kernels/exec/workers.hpp"

namespace manychain {
namespace {

using kernels::ErrorMessage;
using HostEvent = std::chrono::steady_clock::time_point;

constexpr std::align_val_t cache_line{64};

ErrorMessage count_devices(int* count) {
  *count = 1;
  return nullptr;
}

ErrorMessage describe(int /*device*/, kernels::DeviceProperties* properties) {
  *properties = {{}, static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)), 0};
  return nullptr;
}

ErrorMessage allocate(int /*device*/, std::size_t bytes, void** memory) {
  *memory = ::operator new(bytes, cache_line, std::nothrow);
  return *memory == nullptr ? "out of memory" : nullptr;
}

ErrorMessage release(int /*device*/, void* memory) {
  ::operator delete(memory, cache_line);
  return nullptr;
}

ErrorMessage clear(int /*device*/, void* memory, std::size_t bytes) {
  std::memset(memory, 0, bytes);
  return nullptr;
}

ErrorMessage upload(int /*device*/, void* destination, const void* source, std::size_t bytes) {
  std::memcpy(destination, source, bytes);
  return nullptr;
}

ErrorMessage download(int /*device*/, void* destination, const kernels::StridedRows* source) {
  for (std::size_t row = 0; row < source->row_count; ++row) {
    std::memcpy(static_cast<std::byte*>(destination) + row * source->row_bytes,
                static_cast<const std::byte*>(source->first) + row * source->pitch_bytes, source->row_bytes);
  }
  return nullptr;
}

ErrorMessage reduce(int /*device*/, kernels::Workers* workers, const kernels::SuperchainReduction* reduction,
                    std::size_t first, std::size_t count, kernels::Moments* results) {
  constexpr std::size_t values_per_task = 1 << 14;
  workers->for_each(count, values_per_task / reduction->superchains.size(0) + 1,
                    [&](std::size_t index) { results[index] = (*reduction)(first + index); });
  return nullptr;
}

ErrorMessage run_task(int /*device*/, kernels::Workers* workers, const kernels::DeviceTask* any_task,
                      const bool* skip_flag) {
  constexpr std::size_t min_work_per_thread = 1 << 15;
  if (skip_flag != nullptr && *skip_flag) return nullptr;
  const auto run = [&](const auto& task) {
    const std::size_t chunk_size = min_work_per_thread / (task.get_work() + 1) + 1;
    if (task.size() > 2 * chunk_size) return workers->for_each(task.size(), chunk_size, task);
    for (std::size_t index = 0; index < task.size(); ++index) task(index);
  };
  std::visit(run, *any_task);
  return nullptr;
}

ErrorMessage record_event(int /*device*/, void** event) {
  *event = new (std::nothrow) HostEvent(std::chrono::steady_clock::now());
  return *event == nullptr ? "out of memory" : nullptr;
}

ErrorMessage synchronize(int /*device*/) { return nullptr; }

ErrorMessage get_elapsed_seconds(int /*device*/, void* start, void* end, double* seconds) {
  *seconds =
      std::chrono::duration<double>(*static_cast<HostEvent*>(end) - *static_cast<HostEvent*>(start)).count();
  return nullptr;
}

ErrorMessage destroy_event(int /*device*/, void* event) {
  delete static_cast<HostEvent*>(event);
  return nullptr;
}

}  // namespace

const kernels::Runtime& get_host_runtime() {
  static const kernels::Runtime runtime{.count_devices = count_devices,
                                        .describe = describe,
                                        .allocate_pinned = allocate,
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
  return runtime;
}

}  // namespace manychain
