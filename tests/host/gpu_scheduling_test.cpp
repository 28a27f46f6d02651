// What the host does differently for a GPU: chain counts, slices, concurrent turns and copies.
#include <gmock/gmock.h>

#include <condition_variable>
#include <mutex>

#include "host/driver/chain_counts.hpp"
#include "host/driver/launch_loop.hpp"
#include "host/driver/settings.hpp"
#include "host/runtime/discovery.hpp"
#include "host/runtime/launch_slicer.hpp"
#include "manychain/models.hpp"
#include "tests/support/backends.hpp"

namespace manychain::test {
namespace {

const Device large_gpu{.is_gpu = true, .multiprocessor_count = 132};
constexpr ChainDemand comparison_demand{.expected_sweeps = 4096 * 500, .cpu_chain_count = 4096};

TEST(DefaultChainCount, ComparisonFillsGpuUnlessSweepIsSlow) {
  EXPECT_EQ(choose_default_chain_count({64, 3.2e-9}, comparison_demand, large_gpu), 132 * 1024);
  EXPECT_EQ(choose_default_chain_count({1, 0.9e-6}, comparison_demand, large_gpu), 132 * 256);
  EXPECT_EQ(choose_default_chain_count({1, 1e-3}, comparison_demand, large_gpu), 132 * 32);
  EXPECT_EQ(choose_default_chain_count({64, 3.2e-9}, comparison_demand, Device()), 4096);
}

TEST(DefaultChainCount, RatioPrecisionIsLowerBoundOnGpu) {
  EXPECT_EQ(choose_default_chain_count({64, 3.2e-9}, {1e6, 200'000, 200'000}, large_gpu), 200'000);
  EXPECT_EQ(choose_default_chain_count({64, 3.2e-9}, {1e6, 2048, 2048}, large_gpu), 132 * 1024);
}

TEST(DefaultChainCount, SampleKeepsHundredSweepsPerChain) {
  EXPECT_EQ(choose_default_chain_count({1, 1e-8}, {3e4}, large_gpu), 132 * 32);
  EXPECT_EQ(choose_default_chain_count({1, 1e-8}, {3e6}, large_gpu), 132 * 128);
  EXPECT_EQ(choose_default_chain_count({1, 1e-8}, {3e10}, large_gpu), 132 * 1024);
}

// The seconds of each slice, on a simulated device.
std::vector<double> simulate_slices(LaunchSlicer& slicer, std::uint32_t step_count, double setup_seconds,
                                    double step_seconds) {
  std::vector<double> slices;
  while (step_count > 0 && slices.size() < 10'000) {
    const std::uint32_t count = std::min(step_count, slicer.get_max_step_count());
    slicer.add_measurement(count, slices.emplace_back(setup_seconds + count * step_seconds));
    step_count -= count;
  }
  return slices;
}

TEST(LaunchSlicer, BoundsLongLaunchAndLeavesShortOnesWhole) {
  LaunchSlicer slicer;
  EXPECT_THAT(simulate_slices(slicer, 10'000'000, 2e-5, 1e-6),
              testing::AllOf(testing::Each(testing::Le(0.2001)), testing::SizeIs(testing::Le(53))));
  for (const std::uint32_t step_count : {1, 100'000, 3, 100'000})
    EXPECT_THAT(simulate_slices(slicer, step_count, 2e-5, 1e-6), testing::SizeIs(1));
  simulate_slices(slicer, 100'000, 2e-5, 1e-5);
  EXPECT_THAT(simulate_slices(slicer, 100'000, 2e-5, 1e-5), testing::Each(testing::Le(0.2001)));
}

TEST(LaunchSlicer, DistinguishesSlowSetupFromSlowStep) {
  LaunchSlicer slow_setup;
  EXPECT_THAT(simulate_slices(slow_setup, 10'000'000, 0.3, 0.3e-6),
              testing::AllOf(testing::Each(testing::Le(0.9001)), testing::SizeIs(testing::Le(25))));
  LaunchSlicer slow_step;
  EXPECT_THAT(simulate_slices(slow_step, 10, 2e-5, 0.3), testing::Each(testing::Le(0.3001)));
}

// Potts chains on the emulated backend, whose launches go through `intercept`.
class EmulatedGpu : public testing::Test {
 protected:
  using Intercept = std::function<void(const kernels::Launch&)>;

  void SetUp() override {
    intercept = [](const kernels::Launch&) {};
  }

  static Device open_device(bool is_gpu) {
    Device device = open_cpu("baseline", 1);
    device.is_gpu = is_gpu;
    device.has_size_classes = true;
    device.backend = "emulated";
    device.runtime = &get_emulated_runtime();
    device.warp_count = device.multiprocessor_count = 1;
    return device;
  }

  static ChainBatch make_batch(const Device& device, std::uint32_t stream, std::uint32_t chain_count = 70) {
    const ModelPointer model = make_potts({3, 3, 3, 0.4});
    Monitor monitor;
    PreparedSampler prepared =
        make_sampler(*model, "gibbs")->prepare({device, Precision::mixed, 1, 0, 8, monitor, infinity});
    static const kernels::SamplerEntry original = *prepared.sampler.entry;
    static kernels::SamplerEntry intercepted = original;
    intercepted.run = [](const kernels::Launch* launch) {
      intercept(*launch);
      return original.run(launch);
    };
    prepared.sampler.entry = &intercepted;
    return {device,
            prepared.sampler,
            {group_chains(chain_count), make_layout(model->description(), {1, 3}, {}), 1, stream,
             Precision::mixed},
            prepared.starts};
  }

  static std::string serialize(ChainBatch& batch) {
    return Archive::write_bytes([&](Archive& archive) { batch.serialize(archive); });
  }

  static std::vector<SamplerRun> make_sampler_runs(const Device& device) {
    std::vector<SamplerRun> sampler_runs;
    for (const std::uint32_t stream : {0, 1})
      sampler_runs.emplace_back(make_batch(device, stream), 1, Window()).restart(640);
    return sampler_runs;
  }

  static void run_to_target(std::span<SamplerRun> sampler_runs) {
    Checkpoint checkpoint({}, {});
    ASSERT_TRUE(run_launch_loop(sampler_runs, Monitor(), checkpoint, infinity));
  }

  static inline Intercept intercept;
};

TEST_F(EmulatedGpu, SlicedLaunchEqualsWholeLaunch) {
  std::vector<std::uint32_t> slices;
  intercept = [&](const kernels::Launch& launch) { slices.push_back(launch.steps.step_count); };
  ChainBatch whole = make_batch(open_device(false), 0);
  whole.launch(50);
  EXPECT_THAT(std::exchange(slices, {}), testing::ElementsAre(50));
  ChainBatch sliced = make_batch(open_device(true), 0);
  sliced.launch(50);
  EXPECT_EQ(slices.front(), 1);
  EXPECT_EQ(serialize(sliced), serialize(whole));
}

TEST_F(EmulatedGpu, ConcurrentTurnsAreNotTimedAndChangeNoResult) {
  std::vector<SamplerRun> sequential = make_sampler_runs(open_device(false));
  run_to_target(sequential);
  EXPECT_EQ(sequential[0].timer.get_solo_step_count(), 640);

  // After the 8 timed turns, the first launch proceeds only once the other kernel's has begun.
  std::vector<SamplerRun> concurrent = make_sampler_runs(open_device(true));
  std::mutex mutex;
  std::condition_variable arrival;
  int arrival_count = 0;
  intercept = [&](const kernels::Launch& /*launch*/) {
    if (concurrent[1].timer.get_solo_launch_count() < 8) return;
    std::unique_lock lock(mutex);
    ++arrival_count;
    arrival.notify_all();
    EXPECT_TRUE(arrival.wait_for(lock, std::chrono::minutes(1), [&] { return arrival_count >= 2; }));
  };
  run_to_target(concurrent);
  EXPECT_GE(arrival_count, 2);
  for (const std::size_t kernel : {0, 1}) {
    const StepTimer& timer = concurrent[kernel].timer;
    EXPECT_LT(timer.get_solo_step_count(), 320);
    EXPECT_NEAR(timer.estimate_solo_seconds() / timer.get_seconds_per_step(), 640, 1e-9);
    EXPECT_EQ(serialize(concurrent[kernel].batch), serialize(sequential[kernel].batch));
  }
}

TEST_F(EmulatedGpu, FullCardAndWavesAreNotConcurrent) {
  Device gpu = open_device(true);
  EXPECT_TRUE(make_batch(gpu, 0, 1023).benefits_from_concurrency());
  EXPECT_FALSE(make_batch(gpu, 0, 1024).benefits_from_concurrency());
  gpu.memory_bytes = 20'000;
  EXPECT_FALSE(make_batch(gpu, 0, 1023).benefits_from_concurrency());
}

TEST_F(EmulatedGpu, ReadCopiesOnlySelectedSlots) {
  static std::size_t byte_count;
  byte_count = 0;
  static kernels::Runtime runtime = get_emulated_runtime();
  runtime.download = [](int device, void* to, const kernels::StridedRows* rows) {
    byte_count += rows->row_bytes * rows->row_count;
    return get_emulated_runtime().download(device, to, rows);
  };
  Device gpu = open_device(true);
  gpu.runtime = &runtime;
  ChainBatch batch = make_batch(gpu, 0, 96);
  batch.launch(20);
  const ChainTable one_slot = batch.read_sums(6);
  EXPECT_EQ(byte_count, 96 * sizeof(double));
  const ChainTable all_slots = batch.read({Part::sums, 0, batch.get_layout().slot_count(), {0, 96}});
  EXPECT_TRUE(std::ranges::equal(one_slot.column(0), all_slots.column(6)));
}

}  // namespace
}  // namespace manychain::test
