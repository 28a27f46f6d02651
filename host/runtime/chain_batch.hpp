// One sampler's chains, in any ChainStore, and the launches that advance them.
#pragma once

#include "host/runtime/chain_statistics.hpp"
#include "host/runtime/chain_store.hpp"

namespace manychain {

using StoreFactory =
    std::function<std::unique_ptr<ChainStore>(const Device&, const DeviceSampler&, const BatchShape&)>;

class ChainBatch {
 public:
  // The starts are divided evenly among ranges of consecutive chains. The default store is on `device`.
  ChainBatch(Device device, DeviceSampler sampler, const BatchShape& shape, const std::vector<Start>& starts,
             const StoreFactory& make_store = {});

  // Enqueues the steps; see ChainStore::launch. Any division of them into launches gives the same bits.
  Future<LaunchResult> launch(std::uint32_t step_count, const DrawBuffers& draw_buffers = {}) {
    return submit({step_count, draw_buffers});
  }

  // Enqueues one kernel and never waits, unless the chains run in waves. The caller bounds its duration.
  void launch_untimed(std::uint32_t step_count) { submit({.step_count = step_count, .is_timed = false}); }

  // The length of the longest launch whose draws fit in the buffers.
  std::uint32_t get_max_launch_step_count(const DrawBuffers& draw_buffers) const;

  // Waits for the calling thread's stream, after which any thread may use the chains.
  void synchronize() const { device_.get_stream().synchronize(); }

  void clear_sums();
  void set_parameters(SamplerParameters parameters) { progress_.parameters = std::move(parameters); }
  bool benefits_from_concurrency() const { return store_->benefits_from_concurrency(); }

  // Waits for the device, and reuses `memory`. Weighted sums are linearised into unweighted ones.
  ChainStatistics reduce(std::vector<kernels::Moments> memory = {}) const;

  // Sets each chain's first state slots from its row, and the others to 0. The step counts are unchanged.
  void set_states(const ChainTable& leading_slots);

  // The states must be set afterwards.
  void replace_model(DeviceModel model);

  // Makes the next launch recompute the state's cached fields.
  void invalidate_cache() { progress_.is_cache_stale = true; }

  // Copies of some chains on this device, each its own superchain, with the random number stream `stream`.
  ChainBatch fork(const std::vector<std::uint32_t>& chains, std::uint32_t stream) const;
  ChainBatch fork_evenly(std::uint32_t chain_count, std::uint32_t stream) const;

  // A new batch with this device and seed, whose states must be set.
  ChainBatch create_sibling(DeviceSampler sampler, kernels::Superchains superchains) const;

  // Up to `count` chains, evenly spaced, so that they cover the most superchains.
  ChainRange select_evenly(std::uint32_t count) const;

  // Reads that are enqueued together share one wait.
  Future<ChainTable> enqueue_read(const Selection& selection) const { return store_->read(selection); }
  ChainTable read(const Selection& selection) const { return enqueue_read(selection).get(); }

  // The slots of every chain's state from `first_slot` on.
  ChainTable read_states(std::uint32_t first_slot = 0) const;
  ChainTable read_sums(std::uint32_t slot) const {
    return read({Part::sums, slot, 1, {0, get_superchains().chain_count}});
  }
  const kernels::StateLayout& get_state_layout() const { return store_->get_state_layout(); }
  std::uint32_t get_state_slot_count() const { return get_state_layout().slot_count; }
  std::uint32_t get_observed_slot_count() const { return get_state_layout().get_observed_slot_count(); }
  std::uint32_t get_first_measured_slot() const { return get_state_layout().measured_slot; }
  const kernels::SumLayout& get_layout() const { return shape_.layout; }

  kernels::Workers& get_workers() const { return *device_.workers; }  // of the host
  const kernels::SamplerEntry& get_entry() const { return *sampler_.entry; }
  const SamplerParameters& get_parameters() const { return progress_.parameters; }
  kernels::Superchains get_superchains() const { return shape_.superchains; }
  std::uint32_t get_total_step_count() const { return progress_.total_step_count; }
  std::uint32_t get_recorded_step_count() const { return progress_.recorded_step_count; }

  // In chain order, so that the archive does not depend on the device or the ranks.
  void serialize(Archive& archive);

 private:
  Future<LaunchResult> submit(const LaunchRequest& request);
  ChainStatistics reduce_with(const std::vector<kernels::Linearisation>& linearisations,
                              std::vector<kernels::Moments> memory) const;

  Device device_;
  DeviceSampler sampler_;
  BatchShape shape_;
  ChainProgress progress_;
  std::unique_ptr<ChainStore> store_;
};

}  // namespace manychain
