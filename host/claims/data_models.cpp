// The claims about the models that read data.
#include <fmt/format.h>

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <sstream>

#include "host/claims/experiment_runner.hpp"
#include "host/em/em_steps.hpp"
#include "host/models/network.hpp"
#include "host/models/zip.hpp"
#include "kernels/math/links.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t many_chains = 65536;

void measure_latent_sign(ExperimentRunner& lab) {
  constexpr double predictor = 0.7;
  ChainBatch noise = lab.start(*make_gaussian({1, 0}), {"gibbs", many_chains, lab.next_seed()});
  noise.launch(1);
  const ChainTable draws = noise.read_states();
  lab.add({"The sign of an untruncated z has the law of y", "P(z >= 0) at x'beta = 0.7", Relation::equal,
           std::exp(kernels::ProbitLink::at(predictor).probability.log())},
          mean_over(many_chains,
                    [&](std::size_t chain) { return predictor + draws(chain, 0) >= 0 ? 1.0 : 0.0; }));
}

}  // namespace

void measure_regression_claims(ExperimentRunner& lab) {
  lab.begin("probit regression");
  measure_latent_sign(lab);
  std::stringstream csv;
  simulate_regression(Link::probit, {.coefficients = {0.5, 1}}, csv);
  CompareOptions options;
  options.kernels = {"hmc", "gibbs", "metropolis"};
  options.quantities = {"x1"};
  options.chains = 4096;
  options.warmup = options.steps = 400;
  const ModelPointer model = read_regression({csv.str(), "simulated data"}, {});
  const std::vector<VarianceRow> rows = lab.compare(*model, options).rows;
  for (const VarianceRow& row : std::span(rows).subspan(1)) {
    lab.add({fmt::format("On 50 x 2, {} agrees with hmc", row.kernel), "gap in the mean of the slope",
             Relation::equal, 0},
            Measurement{row.mean, row.mcse} - Measurement{rows[0].mean, rows[0].mcse});
  }
  const auto best_by = [&](Estimate VarianceRow::* ratio) {
    return std::ranges::min(rows, {}, [&](const VarianceRow& row) { return (row.*ratio).value; }).kernel;
  };
  lab.note({"probit", fmt::format("on 50 x 2, {} is best per step and {} per second",
                                  best_by(&VarianceRow::ratio), best_by(&VarianceRow::ratio_per_second))});

  // Hobert and Marchev (2008) prove that the ratio is at most 1 for every function of beta.
  options.kernels = {"gibbs", "gibbs:expansion=on"};
  options.warmup = 100;
  lab.add({"Parameter-expanded Gibbs beats Gibbs", "variance ratio of the slope", Relation::below, 1},
          lab.compare(*model, options).rows[1].ratio);
}

void measure_network_claims(ExperimentRunner& lab) {
  lab.begin("infection on a network");
  Network tree{"tree",
               {"a", "b", "c", "d", "e", "f", "g"},
               {{0, 1}, {0, 2}, {1, 3}, {1, 4}, {2, 5}, {2, 6}},
               std::vector<Inspection>(7)};
  tree.inspections[2] = tree.inspections[5] = Inspection::not_detected;
  tree.inspections[3] = Inspection::detected;
  const ModelPointer model = make_network(tree, {});
  CompareOptions options;
  options.kernels = {"exact"};
  options.quantities = {"over-twice-detected"};
  options.steps = 1000;
  const VarianceRow row = lab.compare(*model, options).rows[0];
  const double chance = exact(*model).quantities[1].mean;
  lab.add({"Exact draws estimate q = P(infected > 2 detected)", "mean", Relation::equal, chance},
          Measurement{row.mean, row.mcse});
  lab.add({"1,000 of them have variance q (1 - q) / 1000", "variance", Relation::equal,
           chance * (1 - chance) / 1000},
          Estimate{row.variance.value / 1000, row.variance.low / 1000, row.variance.high / 1000});
}

void measure_zip_claims(ExperimentRunner& lab) {
  lab.begin("zero-inflated Poisson table");
  std::ostringstream csv;
  simulate_zip({.rows = 12, .columns = 5}, csv);
  ChainBatch chains =
      lab.start(*read_zip({csv.str(), "simulated data"}), {"gibbs", many_chains / 4, lab.next_seed()});
  chains.launch(100);
  const ChainTable sums = chains.read_states(chains.get_state_slot_count() - 2);
  lab.add(
      {"E[sum alpha - sum beta] is rows - columns", "mean on 12 x 5", Relation::equal, 12 - 5},
      mean_over(sums.get_chain_count(), [&](std::size_t chain) { return sums(chain, 0) - sums(chain, 1); }));
}

void measure_em_claims(ExperimentRunner& lab) {
  lab.begin("EM with missing covariates");
  std::ostringstream csv;
  simulate_missing_covariates({.rows = 200, .columns = 6, .seed = lab.next_seed()}, 1, 0.4, csv);
  const EmSteps em(encode_incomplete_table(read_table({csv.str(), "simulated data"})).problem);
  EmSteps::Expectations expected = em.compute_expectations(em.make_neutral_start(), 1);
  double least_eigenvalue = infinity;
  double least_gain = infinity;
  for (int step = 0; step < 30; ++step) {
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(em.compute_precision(expected, 1),
                                                                Eigen::EigenvaluesOnly);
    least_eigenvalue = std::min(least_eigenvalue, solver.eigenvalues()[0]);
    const double before = expected.log_posterior;
    expected = em.compute_expectations(em.maximize(expected, 1), 1);
    least_gain = std::min(least_gain, expected.log_posterior - before);
  }
  lab.add_exact(
      {"The M-step's matrix is positive definite", "least eigenvalue in 30 steps", Relation::above, 0},
      least_eigenvalue, 1e-10);
  lab.add_exact({"The log posterior never falls", "least gain in 30 steps", Relation::at_least, 0},
                least_gain, 1e-10);
}

}  // namespace manychain
