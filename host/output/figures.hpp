// The charts of a report, as HTML.
#pragma once

#include <span>

#include "manychain/results.hpp"

namespace manychain {

// Each takes the plots of one quantity, one for each kernel.
std::string plot_density(std::span<const QuantityPlot> plots);
std::string plot_autocorrelation(std::span<const QuantityPlot> plots);
std::string plot_traces(const QuantityPlot& plot);

// Both take whole quantities' rows, in their order in the result.
std::string plot_variance_ratios(std::span<const VarianceRow> rows, const RunRecord& run);
std::string plot_variance_by_stride(std::span<const VarianceRow> rows, const RunRecord& run);

}  // namespace manychain
