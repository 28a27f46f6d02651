// The launch loop. Launches are short, so that progress reports, deadlines and interrupts stay responsive.
#pragma once

#include <span>

#include "host/driver/checkpoint.hpp"
#include "host/driver/sampler_run.hpp"

namespace manychain {

// Extends every window to the first one's target. The samplers advance in turns, so that they are timed under
// the same load and have equal step counts at the deadline. Returns false if the deadline came first. At
// least one step is taken.
bool run_launch_loop(std::span<SamplerRun> sampler_runs, const Monitor& monitor, Checkpoint& checkpoint,
                     double deadline);

}  // namespace manychain
