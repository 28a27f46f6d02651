// The emulated GPU's Runtime: host memory, and Thrust's reduction wherever the toolkit's headers are.
#include "host/runtime/host_runtime.hpp"
#include "tests/support/backends.hpp"

#if defined(MANYCHAIN_HAS_TOOLKIT)
#include "kernels/launch/thrust_tasks.hpp"
#endif

namespace manychain::test {

const kernels::Runtime& get_emulated_runtime() {
  static const kernels::Runtime runtime = [] {
    kernels::Runtime modified = get_host_runtime();
#if defined(MANYCHAIN_HAS_TOOLKIT)
    modified.reduce = [](int /*device*/, kernels::Workers* /*workers*/,
                         const kernels::SuperchainReduction* reduction, std::size_t first, std::size_t count,
                         kernels::Moments* results) {
      return kernels::capture_error([&] { kernels::reduce_with_thrust(*reduction, first, count, results); });
    };
    modified.run_task = [](int /*device*/, kernels::Workers* /*workers*/, const kernels::DeviceTask* task,
                           const bool* skip_flag) {
      return kernels::capture_error([&] { kernels::run_task_with_thrust(*task, skip_flag); });
    };
#endif
    return modified;
  }();
  return runtime;
}

}  // namespace manychain::test
