#include "host/runtime/device_sampler.hpp"

namespace manychain {

kernels::ParameterLookup make_lookup(const SamplerParameters& parameters) {
  return {&parameters, [](const void* values, const char* key) {
            const auto& keyed = *static_cast<const SamplerParameters*>(values);
            const auto entry = keyed.find(key);
            return entry == keyed.end() ? nullptr : &entry->second;
          }};
}

}  // namespace manychain
