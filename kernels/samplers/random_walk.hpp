// A random walk with normal proposals, under any acceptance rule.
#pragma once

#include "kernels/integrators/point.hpp"
#include "kernels/random/step_random.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/parameters.hpp"

namespace manychain::kernels {

template <class Model, class Rule>
class RandomWalk {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using Parameters = StepParameters;

  static constexpr CachedFields cached_fields = CachedFields::log_density;

  MANYCHAIN_INLINE RandomWalk(uint32_t dimension, typename Exec::Workspace& workspace)
      : proposal_(workspace.template allocate<Scalar>(dimension)) {}

  MANYCHAIN_INLINE Outcome<RealVec> step(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                         const Parameters& parameters,
                                         const StepRandom<typename Exec::UInt32Vec>& random,
                                         Point<Exec>& point) const {
    const StridedRange coordinates = thread_block.strided_range(model.dimension());
    const auto u = random.template uniforms<Scalar>(decision_quad);
    const RealVec step_size = parameters.draw_step_size(u[0]);

    draw_normals<Exec>(thread_block, random, model.dimension(), proposal_);
    for (const uint32_t j : coordinates) proposal_.set(j, fma(step_size, proposal_[j], point.position[j]));
    const auto log_density = model.log_density(proposal_);

    auto outcome = accept_or_reject<Rule>(convert<Scalar>(log_density - point.log_density), u[1]);
    outcome.diverged = RealVec(0);  // a very low density is not a divergence in a random walk
    for (const uint32_t j : coordinates)
      point.position.set(j, select_moved(outcome, proposal_[j], point.position[j]));
    point.log_density = select_moved(outcome, log_density, point.log_density);
    return outcome;
  }

 private:
  typename Exec::Vector proposal_;
};

}  // namespace manychain::kernels
