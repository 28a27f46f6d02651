// The device data of a normal target with equal correlations.
#pragma once

#include <cstdint>
#include <utility>

namespace manychain::kernels {

// A symmetric matrix with one eigenvalue for (1, ..., 1), and another for every direction orthogonal to it.
struct ExchangeableMatrix {
  double mean_eigenvalue;
  double contrast_eigenvalue;
};

struct GaussianData {
  using SizeClasses = std::integer_sequence<std::uint32_t>;

  std::uint32_t dimension;
  ExchangeableMatrix precision;  // of the position
  ExchangeableMatrix to_reported;
  double conditional_sd;
};

}  // namespace manychain::kernels
