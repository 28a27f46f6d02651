// The reduction across chains and a pilot's tasks, on whichever system Thrust is built for.
#pragma once

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform.h>

#include "kernels/accumulators/superchain_moments.hpp"
#include "kernels/adaptation/pilot_tasks.hpp"

namespace manychain::kernels {

inline auto get_thrust_policy() {
#if defined(__CUDACC__)
  return thrust::cuda::par_nosync.on(cudaStreamPerThread);
#else
  return thrust::device;
#endif
}

template <class Task>
struct SkippableTask {
  Task task;
  const bool* skip_flag;

  MANYCHAIN_INLINE void operator()(std::size_t index) const {
    if (skip_flag == nullptr || !*skip_flag) task(index);
  }
};

// On a GPU it is only enqueued, on the calling thread's stream.
inline void run_task_with_thrust(const DeviceTask& any_task, const bool* skip_flag) {
  const auto run = [&]<class Task>(const Task& task) {
    thrust::for_each_n(get_thrust_policy(), thrust::counting_iterator<std::size_t>(0), task.size(),
                       SkippableTask<Task>{task, skip_flag});
  };
  std::visit(run, any_task);
}

// Writes `count` moments, from index `first` on, to `device_results`. It is a transform, with one thread for
// each superchain and slot, because reduce_by_key has no fixed order of addition. On a GPU it is only
// enqueued, on the calling thread's stream. Thrust throws if a call fails.
inline void reduce_with_thrust(const SuperchainReduction& reduction, std::size_t first, std::size_t count,
                               Moments* device_results) {
  using Index = thrust::counting_iterator<std::size_t>;
  thrust::transform(get_thrust_policy(), Index(first), Index(first + count), device_results, reduction);
}

}  // namespace manychain::kernels
