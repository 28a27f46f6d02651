// The normal target and its samplers.
#include <cmath>

#include "host/diagnostics/summary.hpp"
#include "manychain/models.hpp"
#include "tests/support/backends.hpp"

namespace manychain::test {
namespace {

TEST_P(Conformance, EverySamplerMatchesPosteriorMomentsOfGaussian) {
  for (const char* sampler : {"gibbs", "gibbs:scan=systematic", "metropolis-within-gibbs", "tempered-gibbs",
                              "metropolis-within-gibbs:proposal=conditional:step-size=1.5:metropolis=5",
                              "hmc:step-size=0.7:leapfrog=2", "barker:step-size=1",
                              "randomized-metropolis:step-size=0.7:noise=0.2"}) {
    SCOPED_TRACE(sampler);
    ChainBatch chains = start(*make_gaussian({5, 0.4}), {sampler, scale_chain_count(1000)});
    const Window window = run_window(chains, 120, 40);
    for (const std::uint32_t j : {0, 4}) {
      const TrackedSummary actual = summarise(window, j);
      EXPECT_NEAR(actual.mean, 0, 4.5 * actual.mcse);
      EXPECT_NEAR(actual.sd, 1, 4.5 * actual.sd_error);
    }
    const ChainTable draws = chains.read_states(chains.get_first_measured_slot());
    Values errors(draws.get_chain_count());
    for (std::size_t chain = 0; chain < errors.size(); ++chain)
      errors[chain] =
          (draws(chain, 1) * draws(chain, 4) - 0.4) * (draws.get_slot_count() > 5 ? draws(chain, 5) : 1);
    const auto count = static_cast<double>(errors.size());
    EXPECT_NEAR(errors.sum() / count, 0,
                4.5 * compute_standard_error(errors, Values(1 / count, errors.size())));
  }
}

TEST_P(Conformance, SystematicScanUpdatesCoordinatesInOrder) {
  ChainBatch chains = start(*make_gaussian({7, -0.1}), {"gibbs:scan=systematic", 3});
  for (std::uint32_t step = 0; step < 9; ++step) {
    chains.launch(0);
    const Start before = get_states(chains, 7)[2];
    chains.launch(1);
    const Start after = get_states(chains, 7)[2];
    for (std::uint32_t j = 0; j < 7; ++j) EXPECT_EQ(after[j] != before[j], j == step % 7);
  }
}

// At (a, 0) with correlation r, the residuals are a and -r a, over sqrt(1 - r^2).
TEST_P(Conformance, TemperedWeightIsInverseMeanRateWithoutOverflow) {
  ChainBatch chains =
      start(*make_gaussian({2, 0.6}), {"tempered-gibbs:power=0.25", 2, {1}, {{1, 0}, {1000, 0}}});
  chains.launch(0);
  const std::vector<Start> states = get_states(chains, chains.get_state_slot_count());
  const auto rate = [](double residual) {
    return std::sqrt(0.25) * std::exp(0.75 * residual * residual / 2);
  };
  EXPECT_NEAR(states[0].back(), 2 / (rate(1 / 0.8) + rate(0.6 / 0.8)), 2e-7 + 10 * epsilon());
  EXPECT_EQ(states[1].back(), 0);
  chains.launch(1);
  EXPECT_LT(std::abs(get_states(chains, 1)[1][0]), 10);
}

}  // namespace
}  // namespace manychain::test
