// A GPU for host tests: the emulated modules, and a Runtime that logs its calls and checks their order.
#pragma once

#include <string>
#include <vector>

#include "host/runtime/device.hpp"
#include "host/runtime/gpu_backend.hpp"

namespace manychain::test {

enum class DeviceOperation { upload, download, timed_launch, synchronize, allocate_pinned };

struct DeviceCall {
  DeviceOperation operation;
  std::size_t bytes;  // of a copy or an allocation
  std::string phase;
};

// While it exists, `open_gpu` and every run on a GPU use the counting runtime. A download is delivered only
// at its thread's next `synchronize`, which also fails if an upload's source has changed. A copy fails unless
// its host memory is pinned. Every timed launch takes 0.1 ms, so that launch lengths do not depend on the
// machine.
class CountingGpu {
 public:
  CountingGpu();
  ~CountingGpu();
  CountingGpu(const CountingGpu&) = delete;
  CountingGpu& operator=(const CountingGpu&) = delete;

  // Labels the calls from now on.
  static void set_phase(std::string phase);

  // Returns the calls so far, and clears the log.
  static std::vector<DeviceCall> take_calls();

  // Makes the next `synchronize` fail with `error`, as it does after a kernel's fault.
  static void inject_error(const char* error);

 private:
  GpuBackend original_backend_;
};

// Of all phases if `phase` is empty.
std::size_t count_calls(const std::vector<DeviceCall>& calls, DeviceOperation operation,
                        const std::string& phase = "");

}  // namespace manychain::test
