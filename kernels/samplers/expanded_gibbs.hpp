// Parameter-expanded data augmentation for probit regression: Liu and Wu (1999).
#pragma once

#include <limits>

#include "kernels/distributions/rejection_samplers.hpp"
#include "kernels/integrators/point.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/parameters.hpp"

namespace manychain::kernels {

// As LatentGibbs, in the same coordinates, but the n latents z are multiplied by g before the position is
// drawn, where g^2 ~ Gamma(n / 2, rate RSS / 2) and RSS = z'z - z'X V X'z. That multiplies the position's
// conditional mean by g, about the position at which every coefficient is 0.
template <class Model>
class ExpandedGibbs {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Random = StepRandom<typename Exec::UInt32Vec>;
  using Parameters = NoParameters;

  static constexpr CachedFields cached_fields = CachedFields::position;

  MANYCHAIN_INLINE ExpandedGibbs(uint32_t dimension, typename Exec::Workspace& workspace)
      : shift_(workspace.template allocate<Scalar>(dimension)),
        noise_(workspace.template allocate<Scalar>(dimension)) {}

  MANYCHAIN_INLINE Outcome<RealVec> step(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                         const Parameters& /*parameters*/, const Random& random,
                                         Point<Exec>& point) const {
    const StridedRange coordinates = thread_block.strided_range(model.dimension());
    const DoubleVec log_density =
        model.log_density_and_gradient_given_latents(point.position, random, shift_);

    // The squared residuals at the position, less the part that the conditional mean explains. Unlike z'z,
    // these terms do not grow with the coefficients.
    DoubleVec explained(0);
    for (const uint32_t j : coordinates) {
      const DoubleVec shift = convert<double>(shift_[j]);
      explained = fma(shift, shift, explained);
    }
    const RealVec residual_squares =
        convert<Scalar>(DoubleVec(-2) * log_density - thread_block.sum(explained));
    const RealVec growth = draw_scale(model, random, residual_squares) - RealVec(1);

    draw_normals<Exec>(thread_block, random, model.dimension(), noise_);
    for (const uint32_t j : coordinates) {
      const RealVec mean = point.position[j] + shift_[j] - model.get_zero_coordinate(j);
      point.position.add(j, fma(growth, mean, shift_[j] + noise_[j]));
    }
    return {RealVec(1), RealVec(1), RealVec(0)};
  }

 private:
  static constexpr uint32_t first_gamma_quad = first_model_quad - quads_per_rejection;

  // The scaled latents' RSS is chi-squared with n degrees of freedom. An RSS below `min_squares` is mostly
  // rounding error, so g is 1 if either RSS is that small; the rule is symmetric, and the move stays exact.
  static MANYCHAIN_INLINE RealVec draw_scale(const Model& model, const Random& random,
                                             RealVec residual_squares) {
    const auto latent_count = static_cast<Scalar>(model.get_latent_count());
    // Gamma(a) is Gamma(a + 1) u^(1 / a), which also serves the shape 1/2 of a single row.
    const RealVec u = random.template uniforms<Scalar>(decision_quad)[0];
    const RealVec scaled_squares = RealVec(2) *
                                   standard_gamma(RealVec(latent_count / 2 + 1), random, first_gamma_quad) *
                                   exp(log(u) * RealVec(2 / latent_count));
    constexpr Scalar resolution = 1024 * std::numeric_limits<Scalar>::epsilon();
    const RealVec min_squares(resolution * (latent_count + static_cast<Scalar>(model.dimension())));
    return select(min(residual_squares, scaled_squares) > min_squares,
                  sqrt(divide(scaled_squares, max(residual_squares, min_squares))), RealVec(1));
  }

  typename Exec::Vector shift_;
  typename Exec::Vector noise_;
};

}  // namespace manychain::kernels
