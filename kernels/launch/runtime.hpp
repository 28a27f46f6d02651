// The device operations besides kernel launches: memory, copies, events, the reduction across chains and a
// pilot's tasks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/accumulators/superchain_moments.hpp"
#include "kernels/adaptation/pilot_tasks.hpp"
#include "kernels/launch/error_message.hpp"

namespace manychain::kernels {

class Workers;

struct DeviceProperties {
  std::array<char, 256> name;
  std::size_t free_bytes;
  std::uint32_t multiprocessor_count;  // 0 for the CPU
};

// `row_count` ranges of `row_bytes` bytes, which start `pitch_bytes` apart.
struct StridedRows {
  const void* first;
  std::size_t row_bytes;
  std::size_t pitch_bytes;
  std::size_t row_count;
};

// Each host thread has one stream for each device, which a module's kernels use too.
struct Runtime {
  ErrorMessage (*count_devices)(int* count);
  ErrorMessage (*describe)(int device, DeviceProperties* properties);

  // Page-locked memory that any device can copy to and from. It is never freed, since that would block.
  ErrorMessage (*allocate_pinned)(int device, std::size_t bytes, void** memory);

  // These enqueue an operation on the calling thread's stream and return without waiting.
  ErrorMessage (*allocate)(int device, std::size_t bytes, void** memory);
  ErrorMessage (*release)(int device, void* memory);
  ErrorMessage (*clear)(int device, void* memory, std::size_t bytes);
  ErrorMessage (*upload)(int device, void* destination, const void* pinned_source, std::size_t bytes);
  // Packs the rows. If there are several, their pitch must be below 2 GiB.
  ErrorMessage (*download)(int device, void* pinned_destination, const StridedRows* source);
  // Writes `count` results, from index `first` on, to device memory. Only the CPU uses `workers`.
  ErrorMessage (*reduce)(int device, Workers* workers, const SuperchainReduction* reduction,
                         std::size_t first, std::size_t count, Moments* results);
  // It does nothing if `skip_flag`, in device memory, is not null and is true when its turn comes.
  ErrorMessage (*run_task)(int device, Workers* workers, const DeviceTask* task, const bool* skip_flag);
  ErrorMessage (*record_event)(int device, void** event);  // creates it

  // The only function that waits. It also reports the errors of the operations that were enqueued.
  ErrorMessage (*synchronize)(int device);

  ErrorMessage (*get_elapsed_seconds)(int device, void* start, void* end, double* seconds);  // once complete
  ErrorMessage (*destroy_event)(int device, void* event);
};

}  // namespace manychain::kernels

extern "C" __attribute__((visibility("default"))) const manychain::kernels::Runtime* manychain_runtime();
