// Logit regression with 1e7 added to its log density.
#pragma once

#include "kernels/launch/module.hpp"
#include "kernels/models/regression.hpp"

namespace manychain::kernels {

template <class Exec>
class RaisedLogit : public Logit<Exec> {
 public:
  using Logit<Exec>::Logit;
  static constexpr SamplerSet compiled_set = SamplerSet::standard;
  using DoubleVec = typename Exec::DoubleVec;
  using Vector = typename Exec::Vector;

  DoubleVec log_density(Vector position) const { return Logit<Exec>::log_density(position) + DoubleVec(1e7); }
  DoubleVec log_density_and_gradient(Vector position, Vector gradient) const {
    return Logit<Exec>::log_density_and_gradient(position, gradient) + DoubleVec(1e7);
  }
};

}  // namespace manychain::kernels
