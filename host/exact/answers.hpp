// Exact results that accompany a comparison's estimates.
#pragma once

#include "host/samplers/sampler.hpp"

namespace manychain {

// Throws InputError if `options.exact` requires exact results and they cannot be computed.
bool should_compute_exact_results(const Model& model, const CompareOptions& options,
                                  std::span<const SamplerPointer> samplers, std::size_t quantity_count);

// Fills in the rows' exact variances, each sampler's chain properties, and the orderings.
void add_exact_results(const Model& model, const CompareOptions& options,
                       std::span<const SamplerPointer> samplers, const std::vector<Quantity>& quantities,
                       Monitor& monitor, double deadline, CompareResult& result);

}  // namespace manychain
