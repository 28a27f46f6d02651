// The Metropolis-adjusted Langevin algorithm.
#pragma once

#include "kernels/samplers/hmc.hpp"

namespace manychain::kernels {

// One plain leapfrog step of size e proposes x + e^2 gradient / 2 + e noise, and its energy error is minus
// the log of that proposal's Hastings ratio. The constant parameters let the compiler drop the rest of HMC.
template <class Model>
class Mala : public Hmc<Model> {
 public:
  using Exec = typename Model::Exec;
  using Parameters = StepParameters;
  using Hmc<Model>::Hmc;

  MANYCHAIN_INLINE Outcome<typename Exec::RealVec> step(const Model& model,
                                                        const typename Exec::ThreadBlock& thread_block,
                                                        const Parameters& parameters,
                                                        const StepRandom<typename Exec::UInt32Vec>& random,
                                                        Point<Exec>& point) const {
    return Hmc<Model>::step(model, thread_block, {parameters, 1, Integrator::leapfrog}, random, point);
  }
};

}  // namespace manychain::kernels
