// Selects the function that the probe module evaluates.
#pragma once

#include <cstdint>
#include <utility>

#include "kernels/exec/portable.hpp"

namespace manychain::kernels {

enum class ProbeFunction {
  philox,
  step_words,
  uniform,
  choice,
  exponential,
  logarithm,
  scaled_tail,
  cdf,
  central_cdf,
  quantile,
  probit,
  logit,
  approximate_derivatives,
  truncated_normal,
  tail_excess,
  gamma,
  inverse_gaussian
};

struct ProbeData {
  using SizeClasses = std::integer_sequence<std::uint32_t>;
  static constexpr std::uint32_t slots = 4;  // arguments before a launch, results after it

  ProbeFunction function;
};

}  // namespace manychain::kernels
