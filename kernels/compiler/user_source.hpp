// The functions of a user's model, from the header that MANYCHAIN_USER_MODEL names.
#pragma once

#include "kernels/exec/portable.hpp"

// Declares both names for a model that does not define them. No call can match these overloads.
template <class Undeducible>
void log_density();
template <class Undeducible>
void gradient();

#include MANYCHAIN_USER_MODEL

namespace manychain::own {

template <class Pass>
concept HasLogDensity = requires(Pass& pass) { ::log_density(pass); };

template <class Pass>
concept HasHandGradient = requires(Pass& pass) { ::gradient(pass); };

template <class Pass>
MANYCHAIN_INLINE void run_log_density(Pass& pass) {
  static_assert(HasLogDensity<Pass>, "the header must define the function template log_density(Model& m)");
  ::log_density(pass);
}

template <class Pass>
MANYCHAIN_INLINE void run_gradient(Pass& pass) {
  if constexpr (HasHandGradient<Pass>) ::gradient(pass);
}

}  // namespace manychain::own
