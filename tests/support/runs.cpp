#include "tests/support/runs.hpp"

#include <fmt/format.h>

#include "host/core/digest.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

std::string text_of(const Result& result) {
  if (result.is_partial) throw Interrupted();
  std::string text =
      fmt::format("{} {} {} {}", result.converged, result.run.chains, result.run.steps, result.run.seed);
  for (const KernelRun& kernel : result.run.kernels)
    text += fmt::format(" {} {} {}", kernel.warmup, kernel.step_size, kernel.move_rate);
  return text;
}

std::string outcome_of(const Model& model, const SampleOptions& options) {
  const SampleResult result = sample(model, options);
  std::string text = text_of(result);
  for (const QuantitySummary& one : result.quantities)
    text += fmt::format("\n{} {} {} {} {} {}", one.mean, one.sd, one.mcse, one.rhat, one.q05, one.q95);
  return result.draws ? text + ' ' + Digest().add_all(flatten_draws(*result.draws)).hex() : text;
}

std::string outcome_of(const Model& model, const CompareOptions& options) {
  const CompareResult result = compare(model, options);
  std::string text = text_of(result);
  for (const VarianceRow& row : result.rows)
    text += fmt::format("\n{} {} {} {}", row.mean, row.mcse, row.variance.low, row.ratio.high);
  return text;
}

SampleOptions sampling(const char* kernel, std::uint32_t chains, double mcse) {
  SampleOptions options = make_seeded_options(5);
  options.kernel = kernel;
  options.chains = chains;
  options.mcse = mcse;
  options.draws.emplace();
  return options;
}

}  // namespace

std::vector<double> flatten_draws(const Draws& draws) {
  std::vector<double> values(draws.rows() * draws.quantities.size());
  draws.read(0, draws.rows(), values.data(), nullptr);
  return values;
}

std::string EndToEndRun::outcome(const Adjust& adjust) const {
  return std::visit(
      [&](auto adjusted) {
        adjust(adjusted);
        return outcome_of(*model, adjusted);
      },
      options);
}

std::vector<EndToEndRun> make_end_to_end_runs() {
  const ModelPointer probit = make_random_regression(Link::probit, 23, 3).model();
  const ModelPointer cycle =
      read_uai({"MARKOV 3 2 3 2 3 2 0 1 2 1 2 2 0 2 6 1 2 3 4 5 6 6 3 1 1 2 2 1 4 2 1 1 2", "cycle"});
  CompareOptions comparison;
  static_cast<DeviceOptions&>(comparison) = make_seeded_options(5);
  comparison.chains = 131;
  comparison.thin = {1, 3};
  comparison.kernels = {"gibbs", "hmc"};
  CompareOptions sweeps = comparison;
  sweeps.kernels = {"gibbs", "swendsen-wang", "blocked-gibbs:max-table=4"};
  sweeps.quantities = {"equal-neighbours"};
  return {{"hmc", probit, sampling("hmc", 203, 0.02)},
          {"few chains", probit, sampling("gibbs", 5, 0.1)},
          {"tempered", cycle, sampling("tempered-gibbs", 133, 0.03)},
          {"shuffled", make_potts({2, 3, 3, 0.3}), sampling("zdnam:scan=random-order", 130, 0.03)},
          {"zip", make_random_zip(4, 3, 1).model, sampling("gibbs", 129, 0.05)},
          {"comparison", probit, comparison},
          {"discrete ladder", cycle, sampling("parallel-tempering", 130, 0.05)},
          {"continuous ladder", probit, sampling("parallel-tempering", 130, 0.05)},
          {"equal sweeps", make_potts({2, 3, 2, 0.3}), sweeps}};
}

}  // namespace manychain::test
