// Each built-in model with only the samplers that its benchmarks time, for the check that they spill no
// registers.
#pragma once

#include "kernels/launch/registry.hpp"
#include "kernels/models/factor_graph.hpp"
#include "kernels/models/potts.hpp"
#include "kernels/models/regression.hpp"

namespace manychain::kernels {

template <class Base, class Sampler>
struct WithSampler : Base {
  using Base::Base;

  struct UserSampler {
    template <class Model>
    static void add_to(auto& registry) {
      registry.add({}, Sampler());
    }
  };
};

template <class Exec>
using LogitHmc = WithSampler<Logit<Exec>, Continuous<Hmc>>;

template <class Exec>
using ProbitHmc = WithSampler<Probit<Exec>, Continuous<Hmc>>;

template <class Exec>
using ProbitGibbs = WithSampler<Probit<Exec>, Continuous<LatentGibbs>>;

template <class Exec>
using PottsGibbs = WithSampler<Potts<Exec>, SingleSite<ConditionalUpdate, Gibbs>>;

template <class Exec>
using GraphGibbs = WithSampler<FactorGraph<Exec>, SingleSite<ConditionalUpdate, Gibbs>>;

}  // namespace manychain::kernels
