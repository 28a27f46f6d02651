// The number of leapfrog steps, and the step size that goes with it.
#pragma once

#include "host/samplers/pilot.hpp"
#include "kernels/samplers/hmc.hpp"

namespace manychain {

inline constexpr std::uint32_t max_leapfrog_step_count = 4096;

// What the user has fixed.
struct TrajectoryRequest {
  std::optional<double> step_size;
  std::optional<std::uint32_t> leapfrog_step_count;
  double jitter = 0.3;
  kernels::Integrator integrator = kernels::Integrator::rotation;
};

struct Trajectory {
  kernels::HmcParameters parameters;
  bool was_limited = false;  // longer ones than the limit may be better
};

// Tries 1, 2, 3, 4, 6, 9, ... leapfrog steps, each at its own step size, and keeps the one that needs the
// fewest gradients for an effective draw. Like ChEES (Hoffman, Radul and Sountsov, 2021) it looks at
// squares as well as at means, and it also looks along the widest direction, which an average would hide.
Trajectory search_trajectories(Pilot& pilot, const TrajectoryRequest& request, std::uint32_t limit);

}  // namespace manychain
