// Data augmentation for probit regression: Albert and Chib (1993).
#pragma once

#include "kernels/integrators/point.hpp"
#include "kernels/random/step_random.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/parameters.hpp"

namespace manychain::kernels {

// The coordinates must be those in which the position, given the latents, has unit covariance. Its
// conditional mean is then the position plus the conditional gradient, so no latent is ever stored.
template <class Model>
class LatentGibbs {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using Parameters = NoParameters;

  static constexpr CachedFields cached_fields = CachedFields::position;

  MANYCHAIN_INLINE LatentGibbs(uint32_t dimension, typename Exec::Workspace& workspace)
      : shift_(workspace.template allocate<Scalar>(dimension)),
        noise_(workspace.template allocate<Scalar>(dimension)) {}

  MANYCHAIN_INLINE Outcome<RealVec> step(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                         const Parameters& /*parameters*/,
                                         const StepRandom<typename Exec::UInt32Vec>& random,
                                         Point<Exec>& point) const {
    model.gradient_given_latents(point.position, random, shift_);
    draw_normals<Exec>(thread_block, random, model.dimension(), noise_);
    for (const uint32_t j : thread_block.strided_range(model.dimension()))
      point.position.add(j, shift_[j] + noise_[j]);
    return {RealVec(1), RealVec(1), RealVec(0)};
  }

 private:
  typename Exec::Vector shift_;
  typename Exec::Vector noise_;
};

}  // namespace manychain::kernels
