// The numbers behind a report's traces, densities and autocorrelations.
#pragma once

#include "host/driver/sampler_run.hpp"

namespace manychain {

inline constexpr double density_draw_count = 16384;

// For the first few measured quantities. Densities come from the trace. For the rest, a few of the chains
// are copied and continued, which does not affect the run or its timing.
std::vector<QuantityPlot> make_plots(const SamplerRun& run, const std::vector<Quantity>& quantities,
                                     const Monitor& monitor, double time_budget);

}  // namespace manychain
