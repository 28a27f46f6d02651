// How often a run on a GPU waits for the device, and how long its launches are.
#include <gmock/gmock.h>

#include "host/driver/precision_rule.hpp"
#include "tests/support/counting_runtime.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

class GpuSynchronisation : public testing::Test {
 protected:
  GpuSynchronisation() { options_.device = DeviceChoice::gpu; }

  CountingGpu counting_gpu_;
  SampleOptions options_ = make_seeded_options();
};

// The phases of `sample` with its default options, on data of the Pima data set's shape.
TEST_F(GpuSynchronisation, DefaultSampleWaitsAtMostFiftyTimes) {
  const ModelPointer model = make_random_regression(Link::probit, 532, 8).model();
  options_.time_limit = 1e6;  // the emulation is slow
  CountingGpu::set_phase("self-test");
  Driver driver(*model, options_,
                {.command = "sample",
                 .samplers = {"hmc"},
                 .strides = {1},
                 .demand = {.expected_sweeps = 3 / (options_.mcse * options_.mcse)},
                 .has_default_sampler = true,
                 .may_retry = true});
  const PrecisionRule rule(driver, options_.mcse);
  const std::array phases{"tuning", "warm-up", "sampling", "diagnostics"};
  for (; driver.get_state().phase != Phase::finished; driver.advance(rule))
    CountingGpu::set_phase(phases.at(std::to_underlying(driver.get_state().phase)));
  EXPECT_TRUE(driver.get_state().sampler_runs.front().diagnostics.has_passed());

  const std::vector<DeviceCall> calls = CountingGpu::take_calls();
  const auto count_waits = [&](const std::string& phase) {
    const std::size_t count = count_calls(calls, DeviceOperation::synchronize, phase);
    RecordProperty(phase.empty() ? "total" : phase, static_cast<int>(count));
    return count;
  };
  EXPECT_THAT(count_waits("self-test"), testing::AllOf(testing::Gt(0), testing::Le(3)));
  EXPECT_LE(count_waits("warm-up") + count_waits("sampling") + count_waits("diagnostics"), 20);
  EXPECT_GT(count_waits("tuning"), 0);
  EXPECT_LE(count_waits(""), 50);

  // All the reads of the adaptation together are smaller than one copy of the pilot's states.
  std::size_t downloaded_bytes = 0;
  for (const DeviceCall& call : calls) {
    if (call.operation == DeviceOperation::download && call.phase == "tuning") downloaded_bytes += call.bytes;
  }
  EXPECT_LT(
      downloaded_bytes,
      sizeof(double) * 256 * driver.get_state().sampler_runs.front().batch.get_state_layout().slot_count);
}

TEST_F(GpuSynchronisation, KeepingDrawsDoesNotShortenLaunches) {
  const ModelPointer model = make_potts({2, 2, 3, 0.4});
  options_.kernel = "gibbs";
  options_.chains = 64;
  options_.warmup = 100;
  options_.steps = 1000;
  const SampleResult expected = sample(*model, options_);
  const std::vector<DeviceCall> expected_calls = CountingGpu::take_calls();
  options_.draws.emplace();
  const SampleResult actual = sample(*model, options_);
  const std::vector<DeviceCall> actual_calls = CountingGpu::take_calls();
  for (const DeviceOperation operation : {DeviceOperation::timed_launch, DeviceOperation::synchronize}) {
    EXPECT_EQ(count_calls(actual_calls, operation), count_calls(expected_calls, operation));
    EXPECT_LT(count_calls(actual_calls, operation), 50);  // for 1,000 draws
  }

  ASSERT_EQ(actual.draws->per_chain, 1000);
  const std::size_t row_count = std::size_t{64} * 1000;
  Eigen::MatrixXd draws(expected.quantities.size(), row_count);
  actual.draws->read(0, row_count, draws.data(), nullptr);
  for (Eigen::Index q = 0; q < draws.rows(); ++q) {
    EXPECT_EQ(actual.quantities[q].mean, expected.quantities[q].mean);
    EXPECT_NEAR(draws.row(q).mean(), expected.quantities[q].mean, 1e-6);
  }
}

}  // namespace
}  // namespace manychain::test
