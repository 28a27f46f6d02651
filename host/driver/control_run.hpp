// The check of a run from the user's starting values. Chains that share a start can also share a bias, which
// no comparison among them reveals, so they are compared with chains from the default, dispersed starts.
#pragma once

#include "host/driver/driver.hpp"

namespace manychain {

// Marks `result` as not converged unless a control run with the first sampler passes all diagnostics, and
// agrees with every sampler of `driver` in all means and sds. Does nothing if the run has no
// RunOptions::init, or has failed already. The control run has an automatic warm-up, and about a quarter of
// the draws.
void compare_with_control_run(const Driver& driver, Result& result);

}  // namespace manychain
