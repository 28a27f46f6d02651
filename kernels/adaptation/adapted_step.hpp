// The step size of a pilot, which stays in device memory between launches.
#pragma once

#include <cstdint>

namespace manychain::kernels {

struct AdaptedStep {
  double step_size = 0;
  double max_gradient_norm = 0;
  double mean_acceptance = 0;    // of the last step
  std::uint32_t step_count = 0;  // whose draws were recorded since the history was cleared
  bool is_settled = false;       // the launches and tasks that are already enqueued do nothing
};

}  // namespace manychain::kernels
