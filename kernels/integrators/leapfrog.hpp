// The leapfrog integrator under a unit metric, and the kinetic energy. Every warp of a block must make each
// call.
#pragma once

#include "kernels/integrators/point.hpp"

namespace manychain::kernels {

// The factor that brings `gradient` within `max_norm`, or 1 if that is 0.
//
// At a cliff of the density, a full kick would throw the chain so far that it is always rejected, and chains
// could neither enter nor leave such regions. Any force that depends on the position alone keeps the leapfrog
// reversible, and the true density decides the acceptance, so clipping keeps a sampler exact.
template <class Exec>
MANYCHAIN_INLINE typename Exec::RealVec compute_clip_factor(const typename Exec::ThreadBlock& thread_block,
                                                            uint32_t dimension, double max_norm,
                                                            typename Exec::Vector gradient) {
  using RealVec = typename Exec::RealVec;
  if (max_norm == 0) return RealVec(1);
  RealVec squares(0);
  for (const uint32_t j : thread_block.strided_range(dimension))
    squares = fma(gradient[j], gradient[j], squares);
  const RealVec norm = sqrt(convert<typename Exec::Scalar>(thread_block.sum(convert<double>(squares))));
  return select(norm > RealVec(max_norm), divide(RealVec(max_norm), norm), RealVec(1));
}

// The decrease of the kinetic energy between two momenta.
template <class Exec>
class KineticEnergyLoss {
 public:
  using RealVec = typename Exec::RealVec;

  MANYCHAIN_INLINE void add_initial(RealVec momentum) { squares_ = fma(momentum, momentum, squares_); }
  MANYCHAIN_INLINE void add_final(RealVec momentum) { squares_ = fma(-momentum, momentum, squares_); }

  MANYCHAIN_INLINE typename Exec::DoubleVec sum(const typename Exec::ThreadBlock& thread_block) const {
    return thread_block.sum(convert<double>(RealVec(0.5) * squares_));
  }

 private:
  RealVec squares_{0};
};

// With this drift, a step whose kick is `step_size` is an exact rotation on a standard normal.
template <class RealVec>
MANYCHAIN_INLINE RealVec compute_rotation_drift(RealVec step_size) {
  return divide(step_size, fma(RealVec(0.25) * step_size, step_size, RealVec(1)));
}

enum class Force : std::uint8_t {
  exact,
  reduced,         // at interior points, if the model has one; the half kicks keep the exact gradient
  standard_normal  // minus the position
};

template <class RealVec>
struct LeapfrogSchedule {
  uint32_t step_count;
  RealVec kick;
  RealVec drift;
  Force force;
  double max_gradient_norm;
};

template <class Model>
class Leapfrog {
 public:
  using Exec = typename Model::Exec;
  using RealVec = typename Exec::RealVec;
  using Vector = typename Exec::Vector;

  MANYCHAIN_INLINE Leapfrog(uint32_t dimension, typename Exec::Workspace& workspace)
      : position_(workspace.template allocate<typename Exec::Scalar>(dimension)),
        gradient_(workspace.template allocate<typename Exec::Scalar>(dimension)) {}

  MANYCHAIN_INLINE Vector get_position() const { return position_; }
  MANYCHAIN_INLINE Vector get_gradient() const { return gradient_; }

  // Returns the trajectory's end, in this object's arrays, and leaves its momentum in `momentum`. `start` may
  // be in those arrays too.
  MANYCHAIN_INLINE Point<Exec> integrate(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                         const LeapfrogSchedule<RealVec>& schedule, const Point<Exec>& start,
                                         Vector momentum) const {
    const StridedRange coordinates = thread_block.strided_range(model.dimension());
    const bool is_normal = schedule.force == Force::standard_normal;
    const auto compute_kick = [&](Vector gradient) {
      if (is_normal) return -schedule.kick;
      return schedule.kick *
             compute_clip_factor<Exec>(thread_block, model.dimension(), schedule.max_gradient_norm, gradient);
    };
    const auto kick_and_drift = [&](RealVec kick, Vector force, Vector position) {
      for (const uint32_t j : coordinates) {
        momentum.set(j, fma(kick, force[j], momentum[j]));
        position_.set(j, fma(schedule.drift, momentum[j], position[j]));
      }
    };
    const Vector force = is_normal ? position_ : gradient_;

    kick_and_drift(RealVec(0.5) * compute_kick(start.gradient), is_normal ? start.position : start.gradient,
                   start.position);
    for (uint32_t step = 1; step < schedule.step_count; ++step) {
      compute_interior_force(model, schedule.force);
      kick_and_drift(compute_kick(gradient_), force, position_);
    }
    const auto log_density = model.log_density_and_gradient(position_, gradient_);
    const RealVec last_kick = RealVec(0.5) * compute_kick(gradient_);
    for (const uint32_t j : coordinates) momentum.set(j, fma(last_kick, force[j], momentum[j]));
    return {position_, gradient_, log_density};
  }

 private:
  MANYCHAIN_INLINE void compute_interior_force(const Model& model, [[maybe_unused]] Force force) const {
    if constexpr (requires { model.compute_reduced_force(position_, gradient_); }) {
      if (force == Force::reduced) return model.compute_reduced_force(position_, gradient_);
    }
    model.gradient(position_, gradient_);
  }

  Vector position_;
  Vector gradient_;
};

}  // namespace manychain::kernels
