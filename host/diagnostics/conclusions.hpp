// The findings of a comparison as text, with the theorems that apply.
#pragma once

#include "host/samplers/sampler.hpp"

namespace manychain {

// Returns `better` if the whole interval is below 1, and `worse` if it is above 1.
Finding classify_ratio(const Estimate& ratio);

// Returns one conclusion per sampler and stride, except the unthinned baseline. Uses the exact orderings in
// `result`, if any.
std::vector<Conclusion> make_conclusions(std::span<const SamplerPointer> samplers,
                                         const std::vector<std::uint32_t>& strides,
                                         const CompareResult& result);

// A sampler that the registry ranks below another, on every model.
struct Theorem {
  const char* worse;
  bool is_peskun;  // if false, only efficiency dominance holds
};
std::vector<Theorem> list_theorems(const kernels::SamplerInfo& better);

}  // namespace manychain
