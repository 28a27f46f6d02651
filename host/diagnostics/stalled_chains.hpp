// Checks for chains that are stuck, frozen or divergent. A fraction is 0 if it is too small to matter.
#pragma once

#include "host/diagnostics/chain_view.hpp"

namespace manychain {

// The fraction of the draws that follow many rejections in a row, under an adapted step size. Chains that
// stick at the edge of a region, such as the neck of a funnel, also enter it too seldom.
double measure_stuck_fraction(const ChainView& chains);

// The fraction of the trajectories that diverge because the step size is unstable. Those that leave the
// support diverge at any step size and hide no mass, so the check runs copies with a quarter of the step
// size.
double measure_unstable_fraction(const ChainView& chains, const Monitor& monitor);

struct FrozenChains {
  std::uint32_t count = 0;
  bool has_timed_out = false;  // then `count` chains had not moved by the deadline
};

// Runs copies of the chains that have not moved, so that the run itself can still be extended.
FrozenChains find_frozen_chains(const ChainView& chains, const Monitor& monitor, double deadline);

// Whether an adapted step size has left chains so stuck that the diagnostics will fail at any run length.
bool has_stalled_chains(const ChainView& chains);

}  // namespace manychain
