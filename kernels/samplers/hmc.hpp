// Hamiltonian Monte Carlo with a fixed number of leapfrog steps.
#pragma once

#include "kernels/integrators/leapfrog.hpp"
#include "kernels/random/step_random.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/parameters.hpp"

namespace manychain::kernels {

// A rotation by t is three shears: a kick of tan(t/2), a drift of sin t, and the kick again. So with the
// drift divided by 1 + size^2/4, a step of any size is exact on a standard normal, and only the rest of the
// whitened target causes rejections. Compare Casas, Sanz-Serna and Shaw, arXiv:2207.07516.
//
// Over a quarter turn, kicks by that remainder add more error than they remove. The surrogate omits them,
// which makes it the Crank-Nicolson proposal of Cotter and others, arXiv:1202.0709.
enum class Integrator : std::uint8_t { leapfrog, rotation, surrogate };

struct HmcParameters : StepParameters {
  uint32_t leapfrog_step_count = 0;
  Integrator integrator = Integrator::leapfrog;
  bool uses_reduced_force = false;

  // Far from the bulk, long rotating steps can be rejected indefinitely, while plain leapfrog steps move
  // inwards. So a chain's first entry_step_count transitions take plain steps.
  uint32_t entry_step_count = 0;
  uint32_t entry_leapfrog_step_count = 0;
  double entry_step_size = 0;

  MANYCHAIN_INLINE bool rotates() const { return integrator != Integrator::leapfrog; }

  // Between a step size and the angle that it covers on a standard normal.
  double get_step_time() const { return rotates() ? 2 * std::atan(step_size / 2) : step_size; }
  double compute_step_size(double time) const { return rotates() ? 2 * std::tan(time / 2) : time; }

  void visit_fields(auto visit) {
    StepParameters::visit_fields(visit);
    visit("leapfrog_step_count", leapfrog_step_count);
    visit("integrator", integrator);
    visit("uses_reduced_force", uses_reduced_force);
    visit("entry_step_count", entry_step_count);
    visit("entry_leapfrog_step_count", entry_leapfrog_step_count);
    visit("entry_step_size", entry_step_size);
  }
};

// All chains take the same number of leapfrog steps; each draws its own step size for every transition.
template <class Model>
class Hmc {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using Parameters = HmcParameters;

  static constexpr CachedFields cached_fields = CachedFields::gradient;

  MANYCHAIN_INLINE Hmc(uint32_t dimension, typename Exec::Workspace& workspace)
      : momentum_(workspace.template allocate<Scalar>(dimension)), leapfrog_(dimension, workspace) {}

  MANYCHAIN_INLINE Outcome<RealVec> step(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                         const Parameters& parameters,
                                         const StepRandom<typename Exec::UInt32Vec>& random,
                                         Point<Exec>& point) const {
    const StridedRange coordinates = thread_block.strided_range(model.dimension());
    const auto u = random.template uniforms<Scalar>(decision_quad);
    const LeapfrogSchedule<RealVec> schedule = make_schedule(parameters, random.step, u[0]);

    draw_normals<Exec>(thread_block, random, model.dimension(), momentum_);
    KineticEnergyLoss<Exec> kinetic_loss;
    for (const uint32_t j : coordinates) kinetic_loss.add_initial(momentum_[j]);
    const Point<Exec> end = leapfrog_.integrate(model, thread_block, schedule, point, momentum_);
    for (const uint32_t j : coordinates) kinetic_loss.add_final(momentum_[j]);

    const auto energy_loss = end.log_density - point.log_density + kinetic_loss.sum(thread_block);
    const auto outcome = accept_or_reject<Metropolis>(convert<Scalar>(energy_loss), u[1]);
    move_if_accepted(outcome, coordinates, end, point);
    return outcome;
  }

 private:
  static MANYCHAIN_INLINE LeapfrogSchedule<RealVec> make_schedule(const Parameters& parameters, uint32_t step,
                                                                  RealVec uniform) {
    if (step < parameters.entry_step_count) {
      const RealVec size = parameters.apply_jitter(parameters.entry_step_size, uniform);
      return {parameters.entry_leapfrog_step_count, size, size, Force::exact, parameters.max_gradient_norm};
    }
    const RealVec size = parameters.draw_step_size(uniform);
    const RealVec drift = parameters.rotates() ? compute_rotation_drift(size) : size;
    const Force model_force = parameters.uses_reduced_force ? Force::reduced : Force::exact;
    return {parameters.leapfrog_step_count, size, drift,
            parameters.integrator == Integrator::surrogate ? Force::standard_normal : model_force,
            parameters.max_gradient_norm};
  }

  typename Exec::Vector momentum_;
  Leapfrog<Model> leapfrog_;
};

}  // namespace manychain::kernels
