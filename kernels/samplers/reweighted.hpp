// Transitions that keep another density than a ladder's level, as proposals for that level.
#pragma once

#include "kernels/random/step_random.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/tempered_density.hpp"
#include "kernels/samplers/weights.hpp"

namespace manychain::kernels {

// If a transition is reversible for a density f, accepting its result by the ratio of level / f is reversible
// for the level. `Transition` must leave the last uniform of decision_quad unused.
//
// A weighted transition runs on the level, and f is the level over the weight. Any other runs on the model,
// and f is the model's density, so it is never rejected at the target's level.
template <class Model, class Transition>
class Reweighted {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Parameters = typename Transition::Parameters;

  static constexpr CachedFields cached_fields = Transition::cached_fields;

  MANYCHAIN_INLINE Reweighted(uint32_t dimension, typename Exec::Workspace& workspace)
      : transition_(dimension, workspace), proposal_(workspace.template allocate<Scalar>(dimension)) {}

  // `point` must be where `density` was last evaluated. Only its position is valid afterwards.
  MANYCHAIN_INLINE Outcome<RealVec> step(const TemperedDensity<Model>& density,
                                         const typename Exec::ThreadBlock& thread_block,
                                         const Parameters& parameters,
                                         const StepRandom<typename Exec::UInt32Vec>& random,
                                         Point<Exec>& point) {
    const StridedRange coordinates = thread_block.strided_range(density.dimension());
    Point<Exec> proposal{proposal_, point.gradient, point.log_density};
    RealVec log_ratio;
    if constexpr (Weighted<Transition>) {
      for (const uint32_t j : coordinates) proposal_.set(j, point.position[j]);
      transition_.update_rates(density, thread_block, parameters, proposal);
      const DoubleVec weight = transition_.weight();
      transition_.step(density, thread_block, parameters, random, proposal);
      log_ratio = log(convert<Scalar>(compute_weight_ratio(transition_.weight(), weight)));
    } else {
      const DoubleVec log_excess = density.compute_log_excess(point.log_density);
      for (const uint32_t j : coordinates) proposal_.set(j, point.position[j] * density.get_scale(j));
      transition_.step(density.get_model(), thread_block, parameters, random, proposal);
      for (const uint32_t j : coordinates) proposal_.set(j, divide(proposal_[j], density.get_scale(j)));
      log_ratio = convert<Scalar>(density.compute_log_excess(density.log_density(proposal_)) - log_excess);
    }
    auto outcome =
        accept_or_reject<Metropolis>(log_ratio, random.template uniforms<Scalar>(decision_quad)[3]);
    outcome.diverged = RealVec(0);
    for (const uint32_t j : coordinates)
      point.position.set(j, select_moved(outcome, proposal_[j], point.position[j]));
    return outcome;
  }

 private:
  Transition transition_;
  typename Exec::Vector proposal_;
};

}  // namespace manychain::kernels
