// Streams, device buffers and futures, on a runtime that completes downloads only when the host waits.
#include <gmock/gmock.h>

#include <cstring>
#include <numeric>
#include <random>

#include "host/runtime/discovery.hpp"
#include "manychain/models.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/counting_runtime.hpp"

namespace manychain::test {
namespace {

class DeviceStream : public testing::Test {
 protected:
  static std::size_t take_wait_count() {
    return count_calls(CountingGpu::take_calls(), DeviceOperation::synchronize);
  }

  CountingGpu counting_gpu_;
  Device gpu_ = open_gpu(0, 1);
};

TEST_F(DeviceStream, UploadDoesNotWaitAndDownloadWaitsOnce) {
  const DeviceBuffer buffer(gpu_, std::vector{1, 2, 3, 4});
  buffer.upload(std::array{7, 8}, 1);
  EXPECT_EQ(take_wait_count(), 0);
  EXPECT_THAT(buffer.download<int>(), testing::ElementsAre(1, 7, 8, 4));
  EXPECT_EQ(take_wait_count(), 1);
  EXPECT_THAT(buffer.download<int>(2, 1), testing::ElementsAre(8));
}

// The largest rows exceed a chunk of pinned memory.
TEST_F(DeviceStream, StridedDownloadsOfAnySizeMatchSource) {
  std::vector<std::uint64_t> values(std::size_t{3} << 20);
  std::iota(values.begin(), values.end(), 0);
  const DeviceBuffer buffer(gpu_, values);
  std::mt19937 random(1);  // NOLINT(cert-msc*, bugprone-random-generator-seed)
  for (const std::size_t pitch : {1, 5, 1000, 300'000, 1'500'000}) {
    const std::size_t row_size = pitch - random() % (pitch / 4 + 1);
    const std::size_t row_count = std::min<std::size_t>(3000, values.size() / pitch);
    const auto actual = std::make_shared<std::vector<std::uint64_t>>(row_size * row_count);
    gpu_.get_stream().download({actual, actual->data()},
                               {buffer.data<void>(), 8 * row_size, 8 * pitch, row_count});
    gpu_.get_stream().synchronize();
    for (std::size_t row = 0; row < row_count; ++row)
      ASSERT_EQ(std::memcmp(&(*actual)[row * row_size], &values[row * pitch], 8 * row_size), 0) << pitch;
  }
}

TEST_F(DeviceStream, PinnedMemoryIsBoundedAndReused) {
  const std::vector<char> values(std::size_t{8} << 20);
  const DeviceBuffer buffer(gpu_, values.size());
  for (int i = 0; i < 33; ++i) buffer.upload(values);
  const std::vector<DeviceCall> calls = CountingGpu::take_calls();
  EXPECT_EQ(count_calls(calls, DeviceOperation::synchronize), 2);
  EXPECT_LE(count_calls(calls, DeviceOperation::allocate_pinned), 16);
}

TEST_F(DeviceStream, FuturesShareOneWaitAndOutliveTheirBatch) {
  const ModelPointer model = make_potts({3, 3, 3, 0.4});
  std::optional<ChainBatch> batch = start_chains(*model, {"gibbs", 40}, gpu_, Precision::mixed);
  CountingGpu::take_calls();
  const Selection moves{Part::sums, kernels::SumLayout::moves_slot, 1, {0, 40}};
  Future<ChainTable> before = batch->enqueue_read(moves);
  batch->launch_untimed(50);
  batch->enqueue_read(moves);
  Future<ChainTable> after = batch->enqueue_read(moves);
  batch.reset();
  EXPECT_EQ(take_wait_count(), 0);
  EXPECT_GT(after.get()(39, 0), 0);
  EXPECT_EQ(before.get()(39, 0), 0);
  EXPECT_EQ(take_wait_count(), 1);
}

TEST_F(DeviceStream, LaunchesWaitOnceTimeBoundIsEnqueued) {
  ChainBatch batch = start_chains(*make_potts({2, 2, 2, 0.4}), {"gibbs", 1}, gpu_, Precision::mixed);
  batch.launch(1).get();  // in 0.1 ms, so the bound is 2,000 steps
  CountingGpu::take_calls();
  for (int i = 0; i < 2; ++i) batch.launch(900);
  EXPECT_EQ(take_wait_count(), 0);
  batch.launch(900);
  EXPECT_EQ(take_wait_count(), 1);
}

TEST_F(DeviceStream, DeviceErrorSurfacesAtWaitAndFailsPendingFutures) {
  ChainBatch batch = start_chains(*make_potts({3, 3, 3, 0.4}), {"gibbs", 40}, gpu_, Precision::mixed);
  CountingGpu::inject_error("illegal address");
  Future<LaunchResult> launch = batch.launch(1);
  EXPECT_THAT([&] { batch.reduce(); }, testing::ThrowsMessage<std::runtime_error>("illegal address"));
  EXPECT_THROW(launch.get(), std::runtime_error);
}

}  // namespace
}  // namespace manychain::test
