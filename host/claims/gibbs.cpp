// The claims about scans, changes of variable, Metropolis-within-Gibbs and tempered Gibbs.
#include "host/claims/experiment_runner.hpp"
#include "host/exact/properties.hpp"
#include "host/models/uai_model.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

constexpr double correlation = 0.9;
constexpr std::uint32_t chains_for_a_law = 65536;

// Two sites with no symmetry that could make a chain reversible by accident.
ModelPointer two_blocks() {
  return make_uai_model(
      {{3, 4}, {{{0, 1}, {0.3, 1.9, -0.4, 0.8, 1.2, -1.1, 0.6, 2.3, -0.7, 0.1, 1.5, -0.2}}}}, {},
      "two blocks");
}

void measure_reversibility(ExperimentRunner& lab) {
  const ModelPointer model = two_blocks();
  const StateSpace space(dynamic_cast<const SiteModel&>(*model));
  const MarkovChain random(space, *make_sampler(space.model(), "gibbs"), lab.monitor());
  const MarkovChain sweep(space, *make_sampler(space.model(), "gibbs:scan=systematic"), lab.monitor());
  lab.add_fact("Random-scan Gibbs is reversible", "detailed balance", true,
               compute_properties(random).reversible);
  lab.add_fact("A systematic sweep in general is not", "detailed balance", false,
               compute_properties(sweep).reversible);

  const auto flow = [&](std::uint32_t from, std::uint32_t to) {
    const std::uint32_t first = model->description().measured_count;
    return space.probabilities().dot(
        space.centred(first + from).cwiseProduct(sweep.compute_cycle_expectation(space.centred(first + to))));
  };
  lab.add_exact(
      {"One block's chain under a two-block sweep is", "net flow between two values", Relation::equal, 0},
      flow(0, 1) - flow(1, 0), 1e-12);
}

void measure_scans(ExperimentRunner& lab, const Model& normal) {
  CompareOptions options;
  options.kernels = {"gibbs:scan=systematic", "gibbs:scan=random"};
  options.quantities = {"x[1]"};
  options.warmup = 400;
  options.steps = 8000;
  const CompareResult result = lab.compare(normal, options);
  const double systematic = 2 * (1 + correlation * correlation) / (1 - correlation * correlation);
  lab.add({"At correlation 0.9: systematic scan", "variance of x[1]", Relation::equal, systematic},
          result.rows[0].variance);
  lab.add({"At correlation 0.9: random scan", "variance of x[1]", Relation::equal, 2 * systematic - 1},
          result.rows[1].variance);
}

// The target of y = asinh(x), on a grid so fine that it stands for the density, has a Gibbs sampler of its
// own.
void measure_invariance(ExperimentRunner& lab, const Model& normal) {
  constexpr std::uint32_t points = 201;
  const auto y_at = [](double index) { return 0.025 * (index - 100); };
  Factor density{{0, 1}, {}};
  for (std::uint32_t i = 0; i < points; ++i) {
    for (std::uint32_t j = 0; j < points; ++j) {
      const double a = std::sinh(y_at(i));
      const double b = std::sinh(y_at(j));
      density.log_weights.push_back(std::log(std::cosh(y_at(i)) * std::cosh(y_at(j))) -
                                    (a * a - 2 * correlation * a * b + b * b) /
                                        (2 - 2 * correlation * correlation));
    }
  }
  const ModelPointer transformed = make_uai_model({{points, points}, {density}}, {}, "grid");
  ChainBatch direct =
      lab.start(*transformed, {"gibbs", chains_for_a_law, lab.next_seed(),
                               dynamic_cast<const SiteModel&>(*transformed).encode_start({160, 120})});
  ChainBatch original = lab.start(
      normal, {"gibbs", chains_for_a_law, lab.next_seed(), {std::sinh(y_at(160)), std::sinh(y_at(120))}});
  direct.launch(5);
  original.launch(5);
  const ChainTable sums = direct.read_states(direct.get_first_measured_slot());
  const ChainTable positions = original.read_states();
  for (const int power : {1, 2}) {
    const Measurement own = mean_over(
        chains_for_a_law, [&](std::size_t chain) { return std::pow(2 * y_at(sums(chain, 0) / 2), power); });
    const Measurement image = mean_over(chains_for_a_law, [&](std::size_t chain) {
      return std::pow(std::asinh(positions(chain, 0)) + std::asinh(positions(chain, 1)), power);
    });
    lab.add({"Gibbs on asinh(x) is the image of Gibbs on x",
             power == 1 ? "gap in a mean at step 5" : "gap in a mean square at step 5", Relation::equal, 0},
            own - image);
  }
}

void measure_metropolis_within_gibbs(ExperimentRunner& lab, const Model& normal) {
  const TrackedSummary found = lab.summary(normal, "metropolis-within-gibbs", "x[1]", 2000);
  lab.add({"Metropolis-within-Gibbs keeps the target", "sd of x[1]", Relation::equal, 1},
          Measurement{found.sd, found.sd_error});

  const std::uint64_t seed = lab.next_seed();
  const auto end_of = [&](const std::string& kernel) {
    ChainBatch chains = lab.start(normal, {kernel + ":scan=systematic", 1024, seed, {2, -1}, true});
    chains.launch(100);
    const ChainTable states = chains.read_states();
    return Values(states.column(0).data(), states.get_chain_count());
  };
  const Values gaps = std::abs(end_of("metropolis-within-gibbs:proposal=conditional") - end_of("gibbs"));
  lab.add_exact({"Proposing the conditional makes it Gibbs", "largest gap between paths", Relation::equal, 0},
                gaps.max(), 1e-12);
}

}  // namespace

void measure_gibbs_claims(ExperimentRunner& lab) {
  lab.begin("Gibbs");
  const ModelPointer normal = make_gaussian({2, correlation});
  measure_reversibility(lab);
  measure_scans(lab, *normal);
  measure_invariance(lab, *normal);
  measure_metropolis_within_gibbs(lab, *normal);
}

void measure_tempering_claims(ExperimentRunner& lab) {
  lab.begin("tempered Gibbs");
  const ModelPointer potts = make_potts({2, 3, 3, 0.8});
  const StateSpace space(dynamic_cast<const SiteModel&>(*potts));
  const ChainProperties chain =
      compute_properties(MarkovChain(space, *make_sampler(space.model(), "tempered-gibbs"), lab.monitor()));
  lab.add_fact("Tempered Gibbs is reversible for nu Z", "detailed balance", true,
               chain.reversible && chain.stationary);

  const TrackedSummary discrete = lab.summary(*potts, "tempered-gibbs", "equal-neighbours", 1000);
  lab.add({"Averages weighted by 1/Z are nu's: Potts", "mean of equal-neighbours", Relation::equal,
           exact(*potts).quantities[0].mean},
          Measurement{discrete.mean, discrete.mcse});
  const TrackedSummary normal = lab.summary(*make_gaussian({2, correlation}), "tempered-gibbs", "x[1]", 1000);
  lab.add({"Averages weighted by 1/Z are nu's: normal", "sd of x[1]", Relation::equal, 1},
          Measurement{normal.sd, normal.sd_error});
}

}  // namespace manychain
