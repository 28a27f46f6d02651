// A sampler's parameters are a plain struct with a member visit_fields(visit), which calls visit(key, field)
// for each field. The host keeps them by key, and only the sampler's module knows their layout.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

struct NoParameters {
  void visit_fields(auto /*visit*/) {}
};

// The base of the parameters of every sampler whose step size a pilot can adapt.
struct StepParameters {
  double step_size = 0;
  double jitter = 0;             // each step's size is uniform within this fraction of step_size
  double max_gradient_norm = 0;  // gradients are clipped to it; 0 disables clipping

  template <class RealVec>
  MANYCHAIN_INLINE RealVec draw_step_size(RealVec uniform) const {
    return apply_jitter(step_size, uniform);
  }

  template <class RealVec>
  MANYCHAIN_INLINE RealVec apply_jitter(double size, RealVec uniform) const {
    return fma(uniform, RealVec(2 * jitter * size), RealVec((1 - jitter) * size));
  }

  void visit_fields(auto visit) {
    visit("step_size", step_size);
    visit("jitter", jitter);
    visit("max_gradient_norm", max_gradient_norm);
  }
};

// Of tempered Gibbs, on sites and on coordinates.
struct TemperingParameters {
  double power = 1;  // to which the conditionals are raised

  void visit_fields(auto visit) { visit("power", power); }
};

class OpaqueParameters {
 public:
  OpaqueParameters() = default;

  template <class Parameters>
  explicit OpaqueParameters(const Parameters& parameters) {
    static_assert(std::is_trivially_copyable_v<Parameters> && sizeof parameters <= sizeof bytes_);
    std::memcpy(bytes_.data(), &parameters, sizeof parameters);
  }

  template <class Parameters>
  MANYCHAIN_INLINE const Parameters& get() const {
    return *reinterpret_cast<const Parameters*>(bytes_.data());
  }

 private:
  alignas(double) std::array<std::byte, 96> bytes_{};
};

// Keyed values, across the module's binary interface.
struct ParameterLookup {
  const void* values;
  const double* (*find)(const void* values, const char* key);  // null if there is no such key

  // A field whose key is missing keeps its default.
  template <class Parameters>
  Parameters read() const {
    Parameters parameters;
    parameters.visit_fields([&]<class Field>(const char* key, Field& field) {
      const double* const value = find(values, key);
      if (value == nullptr) return;
      if constexpr (std::is_enum_v<Field>) {
        field = static_cast<Field>(static_cast<int>(*value));
      } else {
        field = static_cast<Field>(*value);
      }
    });
    return parameters;
  }
};

}  // namespace manychain::kernels
