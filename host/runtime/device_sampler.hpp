// A sampler as a device runs it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/runtime/device.hpp"

namespace manychain {

// The fields of a sampler's parameter struct, by key. A sampler ignores the keys that it does not have.
using SamplerParameters = std::map<std::string, double>;

kernels::ParameterLookup make_lookup(const SamplerParameters& parameters);

template <class Parameters>
Parameters to_struct(const SamplerParameters& parameters) {
  return make_lookup(parameters).read<Parameters>();
}

template <class Parameters>
SamplerParameters to_keyed(Parameters parameters) {
  SamplerParameters keyed;
  parameters.visit_fields([&](const char* key, auto field) { keyed[key] = static_cast<double>(field); });
  return keyed;
}

struct DeviceSampler {
  const kernels::SamplerEntry* entry = nullptr;
  std::uint32_t group_width = 0;
  DeviceModel model{};
  SamplerParameters parameters{};
};

// The leading slots of a chain's state.
using Start = std::vector<double>;

}  // namespace manychain
