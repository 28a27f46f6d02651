#include "host/samplers/pilot.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/samplers/hmc.hpp"

namespace manychain {
namespace {

using Eigen::MatrixXd;

constexpr std::uint32_t history_step_count = 6;
constexpr double pilot_time_fraction = 0.6;  // of what is left for this sampler's adaptation and warm-up
constexpr int max_outlier_halvings = 40;
// On one core. Queueing slower steps on a GPU would delay an interrupt or a timeout.
constexpr double max_queued_step_seconds = 0.2;

}  // namespace

Pilot::Pilot(DeviceSampler sampler, const ModelDescription& model, const Preparation& preparation)
    : preparation_(preparation),
      device_(preparation.device),
      deadline_(std::lerp(preparation.monitor.seconds(), std::min(preparation.deadline, 1e30),
                          pilot_time_fraction)),
      dimension_(model.dimension),
      measured_count_(model.measured_count),
      chain_count_(dimension_ > 128 && dimension_ <= max_dense_dimension ? 512 : 256),
      gradient_seconds_(model.step_seconds * chain_count_),
      sampler_(std::move(sampler)),
      step_buffer_(device_, std::vector<kernels::AdaptedStep>(1)),
      gradient_norms_(device_, chain_count_, 1),
      history_(device_, Eigen::Index{history_step_count} * chain_count_, Eigen::Index{2} * dimension_) {
  device_.memory_bytes = std::numeric_limits<std::size_t>::max();  // the few chains never run in waves
  create_store();
  states_ = DeviceMatrix(device_, chain_count_, store_->get_state_layout().slot_count);

  RandomSource random(preparation.seed,
                      get_stream_id(StreamPurpose::pilot_starts, preparation.sampler_index));
  MatrixXd starts(chain_count_, dimension_);
  for (double& coordinate : starts.reshaped()) coordinate = random.normal();
  starts.row(0).setZero();
  const DeviceMatrix uploaded(device_, starts);
  enqueue_task(device_, kernels::CopySlots{uploaded, get_state_slots(), true});
  enqueue_evaluation();
  pull_in_outliers();
}

kernels::SumLayout Pilot::get_sum_layout() const {
  return {.measured_count = measured_count_, .statistic_count = sampler_.entry->statistic_count};
}

kernels::GroupedSlots Pilot::get_state_slots() const {
  return {store_->get_state(), store_->get_state_layout().slot_count, sampler_.group_width};
}

void Pilot::create_store() {
  const BatchShape shape{{chain_count_, 1},
                         get_sum_layout(),
                         preparation_.seed,
                         get_stream_id(stream_purpose_, preparation_.sampler_index),
                         preparation_.precision};
  store_.emplace(device_, sampler_, shape);
  store_->clear_state();
  store_->set_adapted_step(get_device_step());
}

void Pilot::enqueue_state_copy(const bool* skip_flag) {
  enqueue_task(device_, kernels::CopySlots{states_, get_state_slots()}, skip_flag);
  const kernels::MatrixView gradients =
      states_.slice_columns(store_->get_state_layout().gradient_slot, dimension_);
  enqueue_task(device_, kernels::ColumnNorms{gradient_norms_.data, gradients.transpose()}, skip_flag);
}

void Pilot::enqueue_evaluation() {
  invalidate_cache();
  store_->launch(progress_, {.step_count = 0, .is_timed = false});
  progress_.is_cache_stale = false;
  enqueue_state_copy();
}

// Starts that are far less probable than the approximation says move towards its centre, where the first
// chain is.
void Pilot::pull_in_outliers() {
  for (int halving = 0; halving < max_outlier_halvings; ++halving) {
    const Eigen::ArrayXd log_densities = DeviceMatrix::make_copy(device_, get_log_densities()).download();
    const auto is_typical = log_densities >= log_densities[0] - (dimension_ + 10.0);
    if (is_typical.all()) return;
    preparation_.monitor.check();
    const DeviceMatrix factors(device_, 0.5 + 0.5 * is_typical.cast<double>());
    enqueue_task(device_, kernels::AffineColumns{get_positions().transpose(), nullptr, factors.data});
    enqueue_task(device_, kernels::CopySlots{get_positions(), get_state_slots(), true});
    enqueue_evaluation();
  }
}

void Pilot::set_parameters(const SamplerParameters& parameters) {
  progress_.parameters = parameters;
  const auto given = to_struct<kernels::StepParameters>(parameters);
  step_.step_size = given.step_size;
  step_.max_gradient_norm = given.max_gradient_norm;
  step_.is_settled = false;
  step_buffer_.upload(std::span(&step_, 1));
}

void Pilot::enqueue_steps(int step_count, const kernels::StepSizeRule& rule) {
  const bool* const skip_flag = &get_device_step()->is_settled;
  kernels::UpdateStepSize update{get_device_step(), rule, chain_count_, gradient_norms_.data};
  enqueue_task(device_, update);
  update.acceptances = {
      store_->get_sums() + std::size_t{kernels::SumLayout::acceptance_slot} * sampler_.group_width,
      get_sum_layout().slot_count(), sampler_.group_width};
  const kernels::MatrixView gradients =
      states_.slice_columns(store_->get_state_layout().gradient_slot, dimension_);
  const auto trajectory = to_struct<kernels::HmcParameters>(progress_.parameters);
  const bool is_slow =
      gradient_seconds_ * std::max(1U, trajectory.leapfrog_step_count) > max_queued_step_seconds;
  for (int step = 0; step < step_count; ++step) {
    store_->launch(progress_, {.step_count = 1, .is_timed = false});
    ++progress_.total_step_count;
    progress_.is_cache_stale = false;
    enqueue_state_copy(skip_flag);
    enqueue_task(
        device_,
        kernels::AppendHistory{history_, get_positions(), gradients, gradient_norms_.data, get_device_step()},
        skip_flag);
    enqueue_task(device_, update, skip_flag);
    if (is_slow) device_.get_stream().synchronize();
    preparation_.monitor.report(1 - 100 / (100.0 + progress_.total_step_count));  // the end is not known
    if (is_late()) return;
  }
}

kernels::AdaptedStep Pilot::read_step() {
  return step_ = step_buffer_.download<kernels::AdaptedStep>().front();
}

kernels::MatrixView Pilot::get_quantities() const {
  return states_.slice_columns(store_->get_state_layout().measured_slot, measured_count_);
}

kernels::MatrixView Pilot::get_log_densities() const {
  return states_.slice_columns(store_->get_state_layout().log_density_slot, 1);
}

kernels::MatrixView Pilot::take_history() {
  return history_.slice_rows(std::min(std::exchange(step_.step_count, 0), history_step_count) * chain_count_);
}

MatrixXd Pilot::read_positions(std::uint32_t count) const {
  return DeviceMatrix::make_copy(device_, get_positions().slice_rows(count)).download();
}

void Pilot::restart(const DeviceSampler& sampler) {
  if (sampler.entry != sampler_.entry) stream_purpose_ = StreamPurpose::second_pilot_chains;
  sampler_ = sampler;
  create_store();
  set_parameters(sampler_.parameters);
  enqueue_task(device_, kernels::CopySlots{get_positions(), get_state_slots(), true});
  enqueue_evaluation();
}

void Pilot::restart(DeviceModel model) {
  restart({sampler_.entry, sampler_.group_width, std::move(model), progress_.parameters});
}

}  // namespace manychain
