// Every sampler, with the capabilities that it needs of a model.
#pragma once

#include "kernels/launch/continuous_chains.hpp"
#include "kernels/launch/continuous_ladder.hpp"
#include "kernels/launch/count_table_ladder.hpp"
#include "kernels/launch/site_chains.hpp"
#include "kernels/launch/sweep_ladder.hpp"
#include "kernels/samplers/blocked_gibbs.hpp"
#include "kernels/samplers/coordinate_updates.hpp"
#include "kernels/samplers/count_table_gibbs.hpp"
#include "kernels/samplers/exact_draw.hpp"
#include "kernels/samplers/expanded_gibbs.hpp"
#include "kernels/samplers/hmc.hpp"
#include "kernels/samplers/latent_gibbs.hpp"
#include "kernels/samplers/mala.hpp"
#include "kernels/samplers/nested_antithetic.hpp"
#include "kernels/samplers/nuts.hpp"
#include "kernels/samplers/random_walk.hpp"
#include "kernels/samplers/randomized_metropolis.hpp"
#include "kernels/samplers/reweighted.hpp"
#include "kernels/samplers/site_rules.hpp"
#include "kernels/samplers/site_sweep.hpp"
#include "kernels/samplers/site_updates.hpp"
#include "kernels/samplers/swendsen_wang.hpp"
#include "kernels/samplers/tempered_update.hpp"
#include "kernels/samplers/weighted_sweep.hpp"

namespace manychain::kernels {

template <class M>
concept HasDensity = requires(const M& model, typename M::Exec::Vector vector) { model.log_density(vector); };

template <class M>
concept HasGradient = requires(const M& model, typename M::Exec::Vector vector) {
  model.log_density_and_gradient(vector, vector);
  model.gradient(vector, vector);
};

template <class M>
concept HasLatents = requires(const M& model, typename M::Exec::Vector vector,
                              StepRandom<typename M::Exec::UInt32Vec> random) {
  model.gradient_given_latents(vector, random, vector);
};

template <class M>
concept HasScalableLatents = HasLatents<M> && requires(const M& model) { model.get_zero_coordinate(0); };

template <class M>
concept HasNormalConditionals = requires(const M& model) { model.conditional_sd(); };

template <class M>
concept HasCounts = requires(const M& model) { model.get_row_total(0); };

template <class M>
concept HasSites =
    requires(const M& model, typename M::Exec::UInt32Vec index) { model.get_neighbourhood(index); };

// A sampler names the program that runs one transition on any model that suits it.
template <template <class...> class Transition, class... Options>
struct Continuous {
  template <class Model>
  using On = ContinuousChains<Model, Transition<Model, Options...>>;
  template <class Model>
  using TemperedOn = ContinuousLadder<Model, Transition<TemperedDensity<Model>, Options...>>;
};

template <template <class...> class Update, class... Rule>
struct SingleSite {
  template <class Model>
  using On = SiteChains<Model, Update<Model, Rule...>>;
  template <class Model>
  using TemperedOn = SweepLadder<Model, SiteSweep<Model, Update, Rule...>>;
};

template <template <class> class Sweep>
struct WholeState {
  static constexpr bool is_portable_only = true;  // it has no size classes

  template <class Model>
  using On = SweepChains<Model, Sweep<Model>>;
  template <class Model>
  using TemperedOn = SweepLadder<Model, Sweep<Model>>;
};

template <class Sampler>
struct Tempered {
  static constexpr bool is_portable_only = true;

  template <class Model>
  using On = typename Sampler::template TemperedOn<Model>;
};

// The next four are inner samplers alone, for transitions that cannot simply run on a tempered density.
template <template <class> class Transition>
struct ModelProposals {
  template <class Model>
  using TemperedOn = ContinuousLadder<Model, Reweighted<Model, Transition<Model>>>;
};

struct WeightedCoordinateProposals {
  template <class Model>
  using TemperedOn = ContinuousLadder<Model, Reweighted<Model, TemperedCoordinates<TemperedDensity<Model>>>>;
};

struct WeightedSiteProposals {
  template <class Model>
  using TemperedOn = SweepLadder<Model, WeightedSweep<Model>>;
};

struct TemperedCounts {
  template <class Model>
  using TemperedOn = CountTableLadder<Model>;
};

template <class Model>
constexpr const char* get_ladder_class() {
  return HasSites<Model> ? "discrete-ladder" : "continuous-ladder";
}

// The first inner sampler is the default. A continuous one has the acceptance below which a level's steps
// shrink.
template <class Model>
void register_ladders(auto& registry) {
  [[maybe_unused]] constexpr const char* host = get_ladder_class<Model>();
  if constexpr (HasGradient<Model>) {
    registry.add_tempered({"parallel-tempering:inner=hmc", host, 0.6}, Continuous<Hmc>());
    registry.add_tempered({"parallel-tempering:inner=nuts", host, 0.6}, Continuous<Nuts>());
    registry.add_tempered({"parallel-tempering:inner=mala", host, 0.4}, Continuous<Mala>());
    registry.add_tempered({"parallel-tempering:inner=metropolis", host, 0.15},
                          Continuous<RandomWalk, Metropolis>());
    registry.add_tempered({"parallel-tempering:inner=barker", host, 0.1}, Continuous<RandomWalk, Barker>());
    registry.add_tempered({"parallel-tempering:inner=randomized-metropolis", host, 0.3},
                          Continuous<RandomizedMetropolis>());
  }
  if constexpr (HasLatents<Model>)
    registry.add_tempered({"parallel-tempering:inner=gibbs", host}, ModelProposals<LatentGibbs>());
  if constexpr (HasScalableLatents<Model>)
    registry.add_tempered({"parallel-tempering:inner=gibbs:expansion=on", host},
                          ModelProposals<ExpandedGibbs>());
  if constexpr (HasNormalConditionals<Model>) {
    registry.add_tempered({"parallel-tempering:inner=gibbs", host}, Continuous<CoordinateUpdate>());
    registry.add_tempered({"parallel-tempering:inner=metropolis-within-gibbs", host},
                          Continuous<CoordinateUpdate>());
    registry.add_tempered({"parallel-tempering:inner=tempered-gibbs", host}, WeightedCoordinateProposals());
  }
  if constexpr (HasCounts<Model>)
    registry.add_tempered({"parallel-tempering:inner=gibbs", "count-table-ladder"}, TemperedCounts());
  if constexpr (HasSites<Model>) {
    registry.add_tempered({"parallel-tempering:inner=gibbs", host}, SingleSite<ConditionalUpdate, Gibbs>());
    registry.add_tempered({"parallel-tempering:inner=metropolised-gibbs", host},
                          SingleSite<ConditionalUpdate, MetropolisedGibbs>());
    registry.add_tempered({"parallel-tempering:inner=metropolis", host},
                          SingleSite<ProposalUpdate, Metropolis>());
    registry.add_tempered({"parallel-tempering:inner=barker", host}, SingleSite<ProposalUpdate, Barker>());
    registry.add_tempered({"parallel-tempering:inner=unam", host}, SingleSite<ConditionalUpdate, Unam>());
    registry.add_tempered({"parallel-tempering:inner=zdnam", host}, SingleSite<ConditionalUpdate, Zdnam>());
    registry.add_tempered({"parallel-tempering:inner=tempered-gibbs", host}, WeightedSiteProposals());
    registry.add_tempered({"parallel-tempering:inner=blocked-gibbs", host}, WholeState<BlockedGibbs>());
    registry.add_tempered({"parallel-tempering:inner=swendsen-wang", host}, WholeState<SwendsenWang>());
  }
}

// The first sampler that a model gets is its default, unless a host class proposes another.
template <class Model>
void register_samplers(auto& registry) {
  if constexpr (HasGradient<Model>) registry.add({"hmc", "hmc"}, Continuous<Hmc>());
  if constexpr (HasLatents<Model>) registry.add({"gibbs", "latent-gibbs"}, Continuous<LatentGibbs>());
  if constexpr (HasCounts<Model>) registry.add({"gibbs", "count-table"}, Continuous<CountTableGibbs>());
  if constexpr (HasNormalConditionals<Model>) {
    registry.add({"gibbs", "coordinate-gibbs"}, Continuous<CoordinateUpdate>());
    registry.add({"metropolis-within-gibbs", "coordinate-metropolis"}, Continuous<CoordinateUpdate>());
    registry.add({"tempered-gibbs", "tempered-coordinates"}, Continuous<TemperedCoordinates>());
  }
  if constexpr (HasDensity<Model>) {
    registry.add({"metropolis", "random-walk", 0, {"barker"}}, Continuous<RandomWalk, Metropolis>());
    registry.add({"barker", "random-walk"}, Continuous<RandomWalk, Barker>());
  }
  if constexpr (HasGradient<Model>) {
    registry.add({"randomized-metropolis", "randomized-metropolis"}, Continuous<RandomizedMetropolis>());
  }
  if constexpr (HasGradient<Model>) registry.add_optional({"nuts", "nuts"}, Continuous<Nuts>());
  if constexpr (HasGradient<Model>) registry.add_optional({"mala", "proposal", 0.574}, Continuous<Mala>());
  if constexpr (HasScalableLatents<Model>)
    registry.add_optional({"gibbs:expansion=on", "latent-gibbs"}, Continuous<ExpandedGibbs>());
  // The orderings are from Liu (1996), Peskun (1973), and Neal, arXiv:2403.18054.
  if constexpr (HasSites<Model>) {
    registry.add({"gibbs", "single-site"}, SingleSite<ConditionalUpdate, Gibbs>());
    registry.add({"metropolised-gibbs", "single-site", 0, {"gibbs"}},
                 SingleSite<ConditionalUpdate, MetropolisedGibbs>());
    registry.add({"metropolis", "single-site", 0, {"barker"}}, SingleSite<ProposalUpdate, Metropolis>());
    registry.add({"barker", "single-site"}, SingleSite<ProposalUpdate, Barker>());
    registry.add({"unam", "single-site", 0, {"gibbs", "metropolised-gibbs"}},
                 SingleSite<ConditionalUpdate, Unam>());
    registry.add({"zdnam", "single-site", 0, {}, "gibbs"}, SingleSite<ConditionalUpdate, Zdnam>());
    registry.add_optional({"tempered-gibbs", "tempered-site"}, SingleSite<TemperedUpdate>());
    registry.add_optional({"exact", "junction-tree"}, WholeState<ExactDraw>());
    registry.add_optional({"blocked-gibbs", "blocks"}, WholeState<BlockedGibbs>());
    registry.add_optional({"swendsen-wang", "clusters"}, WholeState<SwendsenWang>());
  }
  register_ladders<Model>(registry);
  if constexpr (requires { Model::add_custom_samplers(registry); }) Model::add_custom_samplers(registry);
}

}  // namespace manychain::kernels
