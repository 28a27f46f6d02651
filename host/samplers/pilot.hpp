// Chains that run only so that adaptation can be pooled across them. Their states stay on the device, where
// tasks adapt the step size and summarise the draws, and the host reads only the summaries.
#pragma once

#include <functional>

#include "host/core/random_source.hpp"
#include "host/runtime/device_matrix.hpp"
#include "host/runtime/local_store.hpp"
#include "host/samplers/sampler.hpp"

namespace manychain {

class Pilot {
 public:
  // The chains start at standard normal draws.
  Pilot(DeviceSampler sampler, const ModelDescription& model, const Preparation& preparation);

  const Device& get_device() const { return device_; }
  std::uint32_t get_dimension() const { return dimension_; }
  std::uint32_t get_chain_count() const { return chain_count_; }
  bool is_late() const { return preparation_.monitor.seconds() > deadline_; }

  // Its step size and gradient clip replace those on the device.
  void set_parameters(const SamplerParameters& parameters);

  // Enqueues up to `step_count` steps, each followed by an update under `rule`. The device skips those after
  // the step size has settled.
  void enqueue_steps(int step_count, const kernels::StepSizeRule& rule);

  // Waits for the device.
  kernels::AdaptedStep read_step();

  // Makes the next step recompute what the states cache.
  void invalidate_cache() { progress_.is_cache_stale = true; }

  // Each has a row for each chain.
  kernels::MatrixView get_positions() const { return states_.slice_columns(0, dimension_); }
  kernels::MatrixView get_quantities() const;
  kernels::MatrixView get_log_densities() const;

  // Positions and then gradients, from the steps before the last read_step and since the last call. The
  // chain of row r is r modulo the number of chains. The caller may overwrite them.
  kernels::MatrixView take_history();

  // The first `count` chains' positions.
  Eigen::MatrixXd read_positions(std::uint32_t count) const;

  // Continues from get_positions(), which the caller may have changed, with another sampler or model.
  void restart(const DeviceSampler& sampler);
  void restart(DeviceModel model);

 private:
  kernels::SumLayout get_sum_layout() const;
  kernels::GroupedSlots get_state_slots() const;
  void create_store();
  void enqueue_evaluation();
  void enqueue_state_copy(const bool* skip_flag = nullptr);
  void pull_in_outliers();
  kernels::AdaptedStep* get_device_step() const { return step_buffer_.data<kernels::AdaptedStep>(); }

  const Preparation& preparation_;
  Device device_;
  double deadline_;
  std::uint32_t dimension_;
  std::uint32_t measured_count_;
  std::uint32_t chain_count_;
  double gradient_seconds_;  // of all chains, on one core
  DeviceSampler sampler_;
  StreamPurpose stream_purpose_ = StreamPurpose::pilot_chains;
  ChainProgress progress_;
  std::optional<LocalStore> store_;
  DeviceBuffer step_buffer_;
  kernels::AdaptedStep step_;  // as it was last read or set
  DeviceMatrix states_;
  DeviceMatrix gradient_norms_;
  DeviceMatrix history_;
};

}  // namespace manychain
