// What the sums of a ladder's chains say about its round trips and the target's normalizing constant.
#pragma once

#include "host/diagnostics/chain_view.hpp"

namespace manychain {

// Round trips at the window's rate, over all steps so far.
struct RoundTrips {
  static constexpr double min_total = 100;

  double per_chain = 0;
  double total = 0;
  double min_per_chain = 0;

  // Each chain must have replaced the replica at its target, and a few chains must have done so often.
  bool are_enough() const { return per_chain >= min_per_chain && total >= min_total; }
};

RoundTrips estimate_round_trips(const ChainView& chains);

Tempering summarise_tempering(const Window& window, const Ladder& ladder);

}  // namespace manychain
