#include "tests/support/sampler_checks.hpp"

#include <cmath>
#include <limits>

#include "host/diagnostics/summary.hpp"
#include "host/runtime/discovery.hpp"

namespace manychain::test {
namespace {

constexpr double max_z_score = 4.5;

void expect_moments(const TrackedSummary& actual, double mean, double sd) {
  EXPECT_NEAR(actual.mean, mean, max_z_score * actual.mcse);
  EXPECT_NEAR(actual.sd, sd, max_z_score * actual.sd_error);
}

}  // namespace

void expect_repeatable(const Model& model, const std::string& sampler, const Device& device,
                       Precision precision) {
  Device one_thread = device;
  one_thread.workers = open_cpu({}, 1).workers;
  one_thread.memory_bytes = 1;  // one group in each wave
  const ChainRequest request{sampler, 37, {1, 2}};
  ChainBatch expected = start_chains(model, request, device, precision);
  ChainBatch actual = start_chains(model, request, one_thread, precision);
  expected.launch(5);
  for (const std::uint32_t step_count : {1, 0, 3, 1}) actual.launch(step_count);
  EXPECT_EQ(get_states(actual, actual.get_state_slot_count()),
            get_states(expected, expected.get_state_slot_count()));
  for (std::uint32_t slot = 0; slot < expected.get_layout().slot_count(); ++slot)
    EXPECT_TRUE(std::ranges::equal(actual.read_sums(slot).column(0), expected.read_sums(slot).column(0)))
        << "slot " << slot;
}

void expect_baseline_path(const Model& model, const ChainRequest& request, const Device& device,
                          Precision precision) {
  const std::uint32_t dimension = model.description().dimension;
  const auto run_step = [&](const Device& backend) {
    ChainBatch chains = start_chains(model, request, backend, precision);
    chains.launch(1);
    return get_states(chains, dimension);
  };
  const std::vector<Start> expected = run_step(open_cpu("baseline", 1));
  const std::vector<Start> actual = run_step(device);
  const double epsilon = precision == Precision::mixed ? std::numeric_limits<float>::epsilon()
                                                       : std::numeric_limits<double>::epsilon();
  for (std::size_t chain = 0; chain < expected.size(); ++chain) {
    const auto position = Eigen::VectorXd::Map(expected[chain].data(), dimension);
    ASSERT_LT((Eigen::VectorXd::Map(actual[chain].data(), dimension) - position).norm(),
              1e3 * epsilon * (1 + position.norm()))
        << "dimension " << dimension << ", chain " << chain;
  }
}

void expect_quadrature_moments(const RegressionExample& example, const Model& model, const Window& window) {
  const Posterior expected = compute_by_quadrature(example);
  for (std::uint32_t j = 0; j < 2; ++j) {
    const Quantity quantity = get_tracked_quantities(model)[j];
    expect_moments(summarise(window, j), (expected.mean[j] - quantity.offset) / quantity.unit,
                   expected.sd[j] / quantity.unit);
  }
}

void expect_normal_moments(const ChainBatch& chains, const Window& window, double correlation) {
  for (const std::uint32_t j : {0, 1}) expect_moments(summarise(window, j), 0, 1);
  const ChainTable draws = chains.read_states(chains.get_first_measured_slot());
  const auto chain_count = static_cast<double>(draws.get_chain_count());
  double product_sum = 0;
  for (std::size_t chain = 0; chain < draws.get_chain_count(); ++chain)
    product_sum += draws(chain, 0) * draws(chain, 1);
  EXPECT_NEAR(product_sum / chain_count, correlation,
              max_z_score * std::sqrt((1 + correlation * correlation) / chain_count));
}

}  // namespace manychain::test
