// Randomized Metropolis-Hastings: proposals around the result of a stochastic optimiser.
#pragma once

#include "kernels/integrators/leapfrog.hpp"
#include "kernels/random/step_random.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/parameters.hpp"

namespace manychain::kernels {

struct RandomizedMetropolisParameters : StepParameters {
  // The parameters of the stochastic optimiser.
  uint32_t ascent_step_count = 0;
  double learning_rate = 0;
  double noise = 0;  // the standard deviation that each step adds to each coordinate

  void visit_fields(auto visit) {
    StepParameters::visit_fields(visit);
    visit("ascent_step_count", ascent_step_count);
    visit("learning_rate", learning_rate);
    visit("noise", noise);
  }
};

// The state is a position and the optimum that was found from it, which are accepted together. The
// optimiser's transition density cancels from the ratio, so any optimiser is valid.
template <class Model>
class RandomizedMetropolis {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using ThreadBlock = typename Exec::ThreadBlock;
  using Random = StepRandom<typename Exec::UInt32Vec>;
  using Parameters = RandomizedMetropolisParameters;

  static constexpr CachedFields cached_fields = CachedFields::optimum;

  MANYCHAIN_INLINE RandomizedMetropolis(uint32_t dimension, typename Exec::Workspace& workspace)
      : proposal_(workspace.template allocate<Scalar>(dimension)),
        optimum_(workspace.template allocate<Scalar>(dimension)),
        gradient_(workspace.template allocate<Scalar>(dimension)),
        noise_(workspace.template allocate<Scalar>(dimension)) {}

  MANYCHAIN_INLINE void fill_cache(const Model& model, const ThreadBlock& thread_block,
                                   const Parameters& parameters, const Random& random,
                                   Point<Exec>& point) const {
    point.log_density =
        optimize(model, thread_block, parameters, random, 1 + parameters.ascent_step_count, point.position);
    for (const uint32_t j : thread_block.strided_range(model.dimension())) point.gradient.set(j, optimum_[j]);
  }

  MANYCHAIN_INLINE Outcome<RealVec> step(const Model& model, const ThreadBlock& thread_block,
                                         const Parameters& parameters, const Random& random,
                                         Point<Exec>& point) const {
    const StridedRange coordinates = thread_block.strided_range(model.dimension());
    const typename Exec::Vector last_optimum = point.gradient;
    draw_normals<Exec>(thread_block, random, model.dimension(), proposal_);
    RealVec squares(0);  // the forward noise's squared norm minus the reverse noise's
    for (const uint32_t j : coordinates) {
      squares = fma(proposal_[j], proposal_[j], squares);
      proposal_.set(j, fma(RealVec(parameters.step_size), proposal_[j], last_optimum[j]));
    }
    const DoubleVec log_density = optimize(model, thread_block, parameters, random, 1, proposal_);
    for (const uint32_t j : coordinates) {
      const RealVec reverse_noise = (point.position[j] - optimum_[j]) * RealVec(1 / parameters.step_size);
      squares = fma(-reverse_noise, reverse_noise, squares);
    }

    const DoubleVec log_ratio =
        log_density - point.log_density + thread_block.sum(convert<double>(RealVec(0.5) * squares));
    auto outcome = accept_or_reject<Metropolis>(convert<Scalar>(log_ratio),
                                                random.template uniforms<Scalar>(decision_quad)[0]);
    outcome.diverged = RealVec(0);
    for (const uint32_t j : coordinates) {
      point.position.set(j, select_moved(outcome, proposal_[j], point.position[j]));
      last_optimum.set(j, select_moved(outcome, optimum_[j], last_optimum[j]));
    }
    point.log_density = select_moved(outcome, log_density, point.log_density);
    return outcome;
  }

 private:
  // Runs stochastic gradient ascent from `start` into optimum_, and returns the log density at `start`.
  MANYCHAIN_INLINE DoubleVec optimize(const Model& model, const ThreadBlock& thread_block,
                                      const Parameters& parameters, const Random& random, uint32_t first_set,
                                      typename Exec::Vector start) const {
    DoubleVec log_density(0);
    for (uint32_t step = 0; step < parameters.ascent_step_count; ++step) {
      const typename Exec::Vector current = step == 0 ? start : optimum_;
      // A GPU computes an unused density, as a second inlined copy of the model would spill registers.
      if (bool is_gpu = Exec::Lanes::per_thread == 1; is_gpu || step == 0) {
        const DoubleVec value = model.log_density_and_gradient(current, gradient_);
        if (step == 0) log_density = value;
      } else {
        model.gradient(current, gradient_);
      }
      const RealVec rate =
          RealVec(parameters.learning_rate) *
          compute_clip_factor<Exec>(thread_block, model.dimension(), parameters.max_gradient_norm, gradient_);
      draw_normals<Exec>(thread_block, random, model.dimension(), noise_, first_set + step);
      for (const uint32_t j : thread_block.strided_range(model.dimension())) {
        const RealVec updated = fma(rate, gradient_[j], current[j]);
        optimum_.set(j, fma(RealVec(parameters.noise), noise_[j], updated));
      }
    }
    return log_density;
  }

  typename Exec::Vector proposal_;
  typename Exec::Vector optimum_;
  typename Exec::Vector gradient_;
  typename Exec::Vector noise_;
};

}  // namespace manychain::kernels
