// The sampler that `sample` runs unless one is named.
#pragma once

#include "host/samplers/registry.hpp"

namespace manychain {

struct DefaultSampler {
  std::string text;
  std::string gpu_text;
  std::string reason{};  // empty if the model has only one default
};

// From the samplers' proposals and, unless those decide it, a pilot on `cpu`. Costs are estimated and not
// timed, so the choice is repeatable. `expected_draw_count` is the effective sample size that the run will
// need.
DefaultSampler choose_default_sampler(const DefaultContext& context, const Device& cpu, Precision precision,
                                      double expected_draw_count);

}  // namespace manychain
