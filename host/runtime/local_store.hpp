// Chains on one device. If they do not fit there, they are stored on the host and run in waves.
#pragma once

#include "host/runtime/chain_store.hpp"
#include "host/runtime/launch_slicer.hpp"

namespace manychain {

// One of `count` ranges of whole blocks.
struct Shard {
  std::uint32_t index = 0;
  std::uint32_t count = 1;

  std::uint32_t get_first_block(kernels::Superchains blocks) const {
    return kernels::Superchains{blocks.count, count}.first_chain(index);
  }
  std::uint32_t get_end_block(kernels::Superchains blocks) const {
    return Shard{index + 1, count}.get_first_block(blocks);
  }
};

// It reads, writes and reduces only the chains of its shard.
class LocalStore final : public ChainStore {
 public:
  // Throws InputError if the chains fit neither on the device nor on the host.
  LocalStore(Device device, DeviceSampler sampler, const BatchShape& shape, Shard shard = {});

  const kernels::StateLayout& get_state_layout() const override { return launch_.plan.state; }
  void start(const std::vector<Start>& starts) override;
  Future<LaunchResult> launch(const ChainProgress& progress, const LaunchRequest& request) override;
  void clear_sums() override { sums_.clear(); }
  std::uint32_t get_draw_capacity(const kernels::DrawBuffer& buffer) const override;
  bool benefits_from_concurrency() const override;
  void reduce(const std::vector<kernels::Linearisation>& linearisations,
              std::vector<kernels::Moments>& moments) override;
  Future<ChainTable> read(const Selection& selection) override;
  void write(Part part, std::uint32_t first_chain, const ChainTable& table) override;

  // Both are laid out as [group][slot][chain of the group], in the memory of get_storage_device().
  double* get_state() const { return state_.data<double>(); }
  double* get_sums() const { return sums_.data<double>(); }

  void clear_state() { state_.clear(); }

  // The CPU if the chains run in waves, and otherwise the device that runs them.
  const Device& get_storage_device() const { return storage_device_; }
  bool has_waves() const { return wave_.get_byte_count() > 0; }

  // For the launches from now on. It must be null, or in the memory of the device that runs them.
  void set_adapted_step(const kernels::AdaptedStep* step) { launch_.adapted_step = step; }

 private:
  // Shared with the stream's callbacks.
  struct SliceQueue {
    LaunchSlicer slicer;
    std::optional<std::uint64_t> step_count;  // of the enqueued slices, if there are any
  };

  std::size_t get_group_size(Part part) const;  // in doubles
  void allocate(std::uint32_t concurrent_batch_count);
  void run_wave(const ChainProgress& progress, const LaunchRequest& request,
                const std::shared_ptr<LaunchResult>& result);
  void run_slices(std::uint32_t step_count, const std::shared_ptr<LaunchResult>& result);

  // Fills the columns of `table` from `first_column` on.
  void read_into(const Selection& selection, const std::shared_ptr<ChainTable>& table,
                 std::size_t first_column);
  template <class Visit>
  void for_each_tile(const Selection& selection, Visit visit) const;
  template <class GetRow>
  void fill(Part part, ChainRange chains, std::size_t slot_count, std::size_t slot_stride, GetRow get_row);

  Device device_;
  Device storage_device_;
  DeviceSampler sampler_;
  kernels::Superchains blocks_;
  std::uint32_t first_block_;
  std::uint32_t end_block_;
  std::uint32_t first_chain_;
  std::uint32_t end_chain_;
  std::uint32_t group_count_;
  std::uint32_t wave_group_count_;
  double draw_buffer_bytes_ = 0;  // the device memory that is left for each
  kernels::Launch launch_;
  DeviceBuffer state_;  // these two are on the storage device
  DeviceBuffer sums_;
  DeviceBuffer wave_;
  DeviceBuffer workspace_;
  std::shared_ptr<SliceQueue> slice_queue_ = std::make_shared<SliceQueue>();
};

// Throws InputError if `bytes` exceeds the host's memory.
void check_host_memory(double bytes, std::uint32_t chain_count);

}  // namespace manychain
