// A normal target whose coordinate updates draw from conditionals that are 5% too wide.
#pragma once

#include "kernels/launch/module.hpp"
#include "kernels/models/gaussian.hpp"

namespace manychain::kernels {

template <class Exec>
class BrokenGaussian : public Gaussian<Exec> {
 public:
  using Gaussian<Exec>::Gaussian;
  static constexpr SamplerSet compiled_set = SamplerSet::standard;

  double conditional_sd() const { return 1.05 * Gaussian<Exec>::conditional_sd(); }
};

}  // namespace manychain::kernels
