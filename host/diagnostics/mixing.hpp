// Checks of a window's and a warm-up's length against the autocorrelation of the chains.
#pragma once

#include "host/diagnostics/chain_view.hpp"

namespace manychain {

// The measured quantities for which the window is under two autocorrelation times long.
std::vector<std::uint32_t> find_unmixed_quantities(const Window& window);

// The warm-up memory test. A slow component with a small fraction of the variance does not show in a short
// window's autocorrelation time, and still biases the mean. Returns the measured quantities whose traced
// values are correlated at lags from half of the warm-up's length to all of it.
std::vector<std::uint32_t> find_long_memory_quantities(const ChainView& chains);

// Whether the window is long, and still under two autocorrelation times for one of the `tracked` quantities.
bool has_unresolved_mixing_time(const Window& window, const std::vector<std::uint32_t>& tracked,
                                std::uint32_t steps_per_sweep);

}  // namespace manychain
