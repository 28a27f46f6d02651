// The claims about HMC and randomized Metropolis-Hastings, on normal targets.
#include <fmt/format.h>

#include <numbers>

#include "host/claims/experiment_runner.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t trajectories = 4096;

struct Trajectories {
  ChainTable ends;
  ChainStatistics sums;

  double acceptance(std::size_t chain) const {
    return sums.get_moments(kernels::SumLayout::acceptance_slot)[chain].mean;
  }
  bool moved(std::size_t chain) const {
    return sums.get_moments(kernels::SumLayout::moves_slot)[chain].mean > 0;
  }
  double mean_rejection() const {
    return 1 - sums.compute_mean_per_step(kernels::SumLayout::acceptance_slot);
  }
};

// On a standard normal. One seed gives the same momenta whatever else is changed.
Trajectories leap(ExperimentRunner& lab, std::uint64_t seed, double from, double size, int steps) {
  const std::string kernel = fmt::format("hmc:step-size={}:leapfrog={}:jitter=0", size, steps);
  ChainBatch chains = lab.start(*make_gaussian({1, 0}), {kernel, trajectories, seed, {from}, true});
  chains.launch(1);
  return {chains.read_states(), chains.reduce()};
}

// Of Metropolis-Hastings on a standard normal with the proposal N(slope x, variance). It is twice the chance
// that the Hastings ratio is above 1, and that is decided by the signs of two jointly normal numbers.
double ideal_acceptance(double slope, double variance) {
  const double spread = slope * slope + variance;
  const double correlation = (spread - 1) / std::sqrt((spread + 1) * (spread + 1) - 4 * slope * slope);
  return 1 - 2 / std::numbers::pi * std::asin(std::abs(correlation));
}

}  // namespace

void measure_hmc_claims(ExperimentRunner& lab) {
  lab.begin("Hamiltonian Monte Carlo");
  const std::uint64_t seed = lab.next_seed();
  const Trajectories low = leap(lab, seed, -0.5, 0.7, 3);
  const Trajectories middle = leap(lab, seed, 0.5, 0.7, 3);
  const Trajectories high = leap(lab, seed, 1.5, 0.7, 3);
  double bend = no_value;
  double misfit = no_value;
  for (std::size_t chain = 0; chain < trajectories; ++chain) {
    if (!(low.moved(chain) && middle.moved(chain) && high.moved(chain))) continue;
    const double end = middle.ends(chain, 0);
    bend = std::fmax(bend, std::abs(low.ends(chain, 0) - 2 * end + high.ends(chain, 0)));
    const double energy_error = 0.7 * 0.7 / 8 * (end * end - 0.5 * 0.5);
    misfit = std::fmax(misfit, std::abs(middle.acceptance(chain) - std::min(1.0, std::exp(-energy_error))));
  }
  lab.add_exact({"On x'x/2 the leapfrog map is linear", "largest second difference", Relation::equal, 0},
                bend, 1e-12);
  lab.add_exact({"The energy error is e^2 (|end|^2 - |start|^2) / 8", "largest misfit in acceptance",
                 Relation::equal, 0},
                misfit, 1e-12);

  // The allowance is for the next order.
  const auto order = [&](double size, int steps, int halved_steps) {
    return std::log2(leap(lab, seed, 1, size, steps).mean_rejection() /
                     leap(lab, seed, 1, size / 2, halved_steps).mean_rejection());
  };
  lab.add_exact({"Rejection is O(e^3) at fixed L", "order in e", Relation::equal, 3}, order(0.001, 3, 3),
                0.01);
  lab.add_exact({"Rejection is O(e^2) at fixed L e", "order in e", Relation::equal, 2},
                order(1.0 / 64, 64, 128), 0.01);
}

void measure_randomized_claims(ExperimentRunner& lab) {
  lab.begin("randomized Metropolis-Hastings");
  constexpr double rate = 0.5;
  constexpr double noise = 0.7;
  const std::string kernel =
      fmt::format("randomized-metropolis:step-size=1:ascent-steps=1:learning-rate={}:noise={}", rate, noise);
  const ModelPointer normal = make_gaussian({1, 0});
  const TrackedSummary found = lab.summary(*normal, kernel, "x[1]", 400);
  lab.add({"Randomized Metropolis keeps the target", "sd of a standard normal", Relation::equal, 1},
          Measurement{found.sd, found.sd_error});

  ChainBatch chains = lab.start(*normal, {kernel, trajectories, lab.next_seed()});
  const ChainStatistics sums = run_window(chains, 200, 200).statistics();
  lab.add({"It accepts no more than with the marginal proposal", "mean acceptance", Relation::at_most,
           ideal_acceptance(1 - rate, 1 + noise * noise)},
          mean_over(trajectories, [&](std::size_t chain) {
            return sums.get_moments(kernels::SumLayout::acceptance_slot)[chain].mean / sums.steps;
          }));
}

}  // namespace manychain
