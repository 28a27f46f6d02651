// The rows of a variance table, from each sampler's window and timing.
#pragma once

#include "host/driver/sampler_run.hpp"

namespace manychain {

struct TableRequest {
  const std::vector<SamplerPointer>& samplers;
  const std::vector<Quantity>& quantities;
  const std::vector<std::uint32_t>& strides;
  std::optional<double> record_cost;
};

// Fills in the rows and, given a cost of recording, the best strides.
void add_variance_rows(std::span<const SamplerRun> sampler_runs, const TableRequest& request,
                       CompareResult& result);

// The same rows with no numbers.
void add_empty_rows(const TableRequest& request, CompareResult& result);

}  // namespace manychain
