// Storage for chains' states and sums, on one device or on many.
#pragma once

#include "host/runtime/chain_table.hpp"
#include "host/runtime/device_sampler.hpp"
#include "host/runtime/future.hpp"
#include "kernels/accumulators/superchain_moments.hpp"
#include "manychain/options.hpp"

namespace manychain {

struct BatchShape {
  kernels::Superchains superchains;
  kernels::SumLayout layout;
  std::uint64_t seed;
  std::uint32_t stream;
  Precision precision;
  std::uint32_t concurrent_batch_count = 1;  // batches of this size that share the device's memory

  // Superchains, or equal parts of large ones. A block is reduced on one device, and always in one order.
  kernels::Superchains get_blocks() const {
    constexpr std::uint32_t target_block_size = 1024;
    return {superchains.chain_count,
            superchains.count * std::max(1U, superchains.size(0) / target_block_size)};
  }
};

// The chains' step counts, and the parameters of their next launch.
struct ChainProgress {
  SamplerParameters parameters;
  std::uint32_t total_step_count = 0;
  std::uint32_t recorded_step_count = 0;
  bool is_cache_stale = true;
};

enum class Part : std::uint32_t { state, sums };

// The chains first, first + stride, ...
struct ChainRange {
  std::uint32_t first;
  std::uint32_t count;
  std::uint32_t stride = 1;

  // The number of them whose index is below `chain`.
  std::uint32_t count_before(std::uint32_t chain) const {
    return chain <= first ? 0 : std::min(count, (chain - first - 1) / stride + 1);
  }
};

struct Selection {
  Part part;
  std::uint32_t first_slot;
  std::uint32_t slots;
  ChainRange chains;
};

// The draws to take during a launch. `values`, `first_draw` and `first_kept_chain` are set by the store.
using DrawBuffers = decltype(kernels::Launch::draw_buffers);

struct LaunchRequest {
  std::uint32_t step_count = 0;
  DrawBuffers draw_buffers{};
  bool is_timed = true;  // if not, it is one kernel however long it takes
};

struct LaunchResult {
  double seconds = 0;
  double copy_seconds = 0;  // the part of `seconds` that moved waves to the device and back

  // For each buffer, a row for each kept chain, and the columns of one draw after those of another.
  std::array<ChainTable, std::tuple_size_v<DrawBuffers>> draws{};
};

// Operations take effect in the order of the calls. Only `reduce` and Future::get must wait for the device.
class ChainStore {
 public:
  virtual ~ChainStore() = default;

  virtual const kernels::StateLayout& get_state_layout() const = 0;

  // The starts are divided evenly among ranges of consecutive chains.
  virtual void start(const std::vector<Start>& starts) = 0;

  // A timed launch waits as far as needed to keep about 0.2 seconds of work enqueued at most.
  virtual Future<LaunchResult> launch(const ChainProgress& progress, const LaunchRequest& request) = 0;
  virtual void clear_sums() = 0;

  // The most draws that one launch may write to `buffer`. A launch may always end at its first draw.
  virtual std::uint32_t get_draw_capacity(const kernels::DrawBuffer& buffer) const = 0;

  // Whether its launches leave a GPU partly idle, and may run on any thread beside those of other stores.
  virtual bool benefits_from_concurrency() const { return false; }

  // As [slot][block]. There are linearisations for every slot or for none.
  virtual void reduce(const std::vector<kernels::Linearisation>& linearisations,
                      std::vector<kernels::Moments>& moments) = 0;

  virtual Future<ChainTable> read(const Selection& selection) = 0;

  // Slots that the table lacks become 0.
  virtual void write(Part part, std::uint32_t first_chain, const ChainTable& table) = 0;
};

void serialize(Archive& archive, kernels::Superchains& superchains);
void serialize(Archive& archive, ChainProgress& progress);

}  // namespace manychain
