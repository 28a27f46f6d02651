#include "host/runtime/local_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "host/core/monitor.hpp"
#include "host/runtime/discovery.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double usable_memory_fraction = 0.9;  // the rest is for the model, the reduction and the checks
constexpr std::size_t moments_per_reduction = 1 << 18;

// Of one launch and one buffer, over all waves and ranks. A CPU's stay in cache until they are stored.
constexpr double max_gpu_draw_bytes = 64 << 20;
constexpr double max_cpu_draw_bytes = 1 << 20;

ChainRange get_kept_chains(const kernels::DrawBuffer& buffer) {
  return {0, buffer.kept_chain_count, buffer.chain_stride};
}

std::size_t count_draw_columns(const kernels::DrawBuffer& buffer) {
  return buffer.sum_slot_count + buffer.state_slot_count;
}

// Downloads `row_count` rows of every column of `table`, from `first_row` on.
void download_rows(Stream& stream, const double* source, const std::shared_ptr<ChainTable>& table,
                   std::size_t first_row, std::size_t row_count) {
  const std::size_t bytes = row_count * table->get_slot_count() * sizeof(double);
  if (row_count == table->get_chain_count())
    return stream.download({table, table->column(0).data()}, source, bytes);
  const auto packed = std::make_shared<ChainTable>(row_count, table->get_slot_count());
  stream.download({packed, packed->column(0).data()}, source, bytes);
  stream.add_callback([=] {
    for (std::size_t column = 0; column < table->get_slot_count(); ++column)
      std::ranges::copy(packed->column(column), &(*table)(first_row, column));
  });
}

}  // namespace

void check_host_memory(double bytes, std::uint32_t chain_count) {
  const auto available_bytes = static_cast<double>(get_host_memory_bytes());
  if (bytes <= available_bytes) return;
  throw InputError(fmt::format(
      "{} chains need {:.1f} GB, and this process may use {:.1f} GB; use fewer chains, kernels or "
      "strides, or more machines",
      chain_count, bytes / 1e9, available_bytes / 1e9));
}

LocalStore::LocalStore(Device device, DeviceSampler sampler, const BatchShape& shape, Shard shard)
    : device_(std::move(device)),
      storage_device_(device_),
      sampler_(std::move(sampler)),
      blocks_(shape.get_blocks()),
      first_block_(shard.get_first_block(blocks_)),
      end_block_(shard.get_end_block(blocks_)),
      first_chain_(blocks_.first_chain(first_block_)),
      end_chain_(blocks_.first_chain(end_block_)),
      group_count_((end_chain_ - first_chain_ + sampler_.group_width - 1) / sampler_.group_width),
      wave_group_count_(group_count_) {
  launch_.model = sampler_.model.data.get();
  launch_.tables = sampler_.model.tables;
  launch_.max_workspace_bytes = device_.memory_bytes / 2 / shape.concurrent_batch_count;
  launch_.parameters = sampler_.entry->pack_parameters(make_lookup(sampler_.parameters));
  launch_.layout = shape.layout;
  launch_.seed = shape.seed;
  launch_.stream = shape.stream;
  launch_.chain_count = blocks_.chain_count;
  launch_.double_precision = shape.precision == Precision::full_double;
  launch_.device = device_.index;
  launch_.workers = device_.workers.get();
  launch_.requested_warp_count = device_.warp_count;
  // Planned for the chains of all shards, since a block's warp count sets the order of its additions.
  launch_.group_count = (blocks_.chain_count + sampler_.group_width - 1) / sampler_.group_width;
  kernels::LaunchPlan plan;
  throw_if_failed(sampler_.entry->plan(&launch_, &plan));
  launch_.plan = plan;
  allocate(shape.concurrent_batch_count);
}

void LocalStore::allocate(std::uint32_t concurrent_batch_count) {
  const auto group_bytes =
      static_cast<double>((get_group_size(Part::state) + get_group_size(Part::sums)) * sizeof(double));
  const auto buffer_count = static_cast<double>(launch_.draw_buffers.size());
  const double available_bytes =
      usable_memory_fraction * static_cast<double>(device_.memory_bytes) / concurrent_batch_count -
      static_cast<double>(launch_.plan.workspace_bytes);
  if (available_bytes < group_count_ * group_bytes) {
    check_host_memory(group_count_ * group_bytes * concurrent_batch_count / usable_memory_fraction,
                      blocks_.chain_count);
    const double wave_bytes =
        std::max(available_bytes / 2, available_bytes - buffer_count * max_gpu_draw_bytes);
    wave_group_count_ = static_cast<std::uint32_t>(std::max(1.0, wave_bytes / group_bytes));
    wave_ = DeviceBuffer(device_, static_cast<std::size_t>(wave_group_count_ * group_bytes));
    storage_device_ = open_cpu({}, {});
    storage_device_.workers = device_.workers;
  }
  draw_buffer_bytes_ = std::max(0.0, available_bytes - wave_group_count_ * group_bytes) / buffer_count;
  state_ = DeviceBuffer(storage_device_, group_count_ * get_group_size(Part::state) * sizeof(double));
  sums_ = DeviceBuffer(storage_device_, group_count_ * get_group_size(Part::sums) * sizeof(double));
  workspace_ = DeviceBuffer(device_, launch_.plan.workspace_bytes);
  launch_.workspace = workspace_.data<std::byte>();
  sums_.clear();
}

std::size_t LocalStore::get_group_size(Part part) const {
  return std::size_t{part == Part::state ? launch_.plan.state.slot_count : launch_.layout.slot_count()} *
         sampler_.group_width;
}

std::uint32_t LocalStore::get_draw_capacity(const kernels::DrawBuffer& buffer) const {
  const auto row_bytes = static_cast<double>(std::max(1UZ, count_draw_columns(buffer)) * sizeof(double));
  const std::uint32_t wave_row_count =
      std::min(buffer.kept_chain_count, wave_group_count_ * sampler_.group_width / buffer.chain_stride + 1);
  const double max_bytes = device_.is_gpu ? max_gpu_draw_bytes : max_cpu_draw_bytes;
  return static_cast<std::uint32_t>(
      std::min(max_bytes / buffer.kept_chain_count, draw_buffer_bytes_ / wave_row_count) / row_bytes);
}

bool LocalStore::benefits_from_concurrency() const {
  return device_.is_gpu && !has_waves() && blocks_.chain_count < device_.get_fill_chain_count();
}

Future<LaunchResult> LocalStore::launch(const ChainProgress& progress, const LaunchRequest& request) {
  const auto result = std::make_shared<LaunchResult>();
  const std::uint32_t end_step = progress.recorded_step_count + request.step_count;
  LaunchRequest buffered = request;
  for (auto&& [buffer, table] : std::views::zip(buffered.draw_buffers, result->draws)) {
    if (buffer.spacing == 0) continue;
    buffer.first_draw = progress.recorded_step_count / buffer.spacing;
    const std::uint32_t draw_count = end_step / buffer.spacing - buffer.first_draw;
    const ChainRange chains = get_kept_chains(buffer);
    if (draw_count > 0) {
      table = ChainTable(chains.count_before(end_chain_) - chains.count_before(first_chain_),
                         draw_count * count_draw_columns(buffer));
    }
    // A sole draw at the end of the launch is read from the chains, so it need not fit in a buffer.
    if (table.get_slot_count() == 0 || (draw_count == 1 && end_step % buffer.spacing == 0))
      buffer.spacing = 0;
  }

  Stream& stream = device_.get_stream();
  const Stopwatch stopwatch;
  launch_.parameters = sampler_.entry->pack_parameters(make_lookup(progress.parameters));
  for (std::uint32_t first_group = 0; first_group < group_count_; first_group += wave_group_count_) {
    launch_.first_chain = first_chain_ + first_group * sampler_.group_width;
    launch_.group_count = std::min(wave_group_count_, group_count_ - first_group);
    launch_.state = has_waves() ? wave_.data<double>() : get_state();
    launch_.sums =
        has_waves() ? launch_.state + launch_.group_count * get_group_size(Part::state) : get_sums();
    const auto copy_wave = [&](bool is_upload) {
      if (!has_waves()) return;
      for (const auto& [part, buffer, wave] :
           {std::tuple{Part::state, state_, launch_.state}, {Part::sums, sums_, launch_.sums}}) {
        double* const stored = buffer.data<double>() + first_group * get_group_size(part);
        const std::size_t bytes = launch_.group_count * get_group_size(part) * sizeof(double);
        if (is_upload) {
          stream.upload(wave, stored, bytes);
        } else {
          stream.download({std::make_shared<DeviceBuffer>(buffer), stored}, wave, bytes);
        }
      }
    };
    copy_wave(true);
    run_wave(progress, buffered, result);
    copy_wave(false);
  }
  if (has_waves()) {
    stream.synchronize();  // the other operations access the host's copy directly
    const double kernel_seconds = std::exchange(result->seconds, stopwatch.seconds());
    result->copy_seconds = std::max(0.0, result->seconds - kernel_seconds);
  }

  for (auto&& [buffer, table] : std::views::zip(buffered.draw_buffers, result->draws)) {
    if (buffer.spacing > 0 || table.get_slot_count() == 0) continue;
    const ChainRange chains = get_kept_chains(buffer);
    read_into({Part::sums, 0, buffer.sum_slot_count, chains}, {result, &table}, 0);
    read_into({Part::state, buffer.first_state_slot, buffer.state_slot_count, chains}, {result, &table},
              buffer.sum_slot_count);
  }
  return {storage_device_.get_stream(), result};
}

// Runs the groups that `launch_` selects, and drains their draws into `result`.
void LocalStore::run_wave(const ChainProgress& progress, const LaunchRequest& request,
                          const std::shared_ptr<LaunchResult>& result) {
  Stream& stream = device_.get_stream();
  const std::uint32_t end_chain =
      std::min(end_chain_, launch_.first_chain + launch_.group_count * sampler_.group_width);
  std::array<DeviceBuffer, std::tuple_size_v<DrawBuffers>> memories;
  launch_.draw_buffers = request.draw_buffers;
  for (auto&& [buffer, table, memory] : std::views::zip(launch_.draw_buffers, result->draws, memories)) {
    if (buffer.spacing == 0) continue;
    const ChainRange chains = get_kept_chains(buffer);
    // The CPU writes straight into the table, which has the rows of all waves.
    buffer.first_kept_chain = chains.count_before(stream.is_host() ? first_chain_ : launch_.first_chain);
    buffer.kept_chain_count =
        chains.count_before(stream.is_host() ? end_chain_ : end_chain) - buffer.first_kept_chain;
    if (!stream.is_host())
      memory = DeviceBuffer(device_, buffer.kept_chain_count * table.get_slot_count() * sizeof(double));
    buffer.values = stream.is_host() ? table.column(0).data() : memory.data<double>();
    if (buffer.kept_chain_count == 0) buffer.spacing = 0;
  }

  launch_.steps = {progress.total_step_count, request.step_count, progress.recorded_step_count,
                   progress.is_cache_stale};
  if (request.is_timed) {
    run_slices(request.step_count, result);
  } else {
    throw_if_failed(sampler_.entry->run(&launch_));
  }

  for (auto&& [buffer, requested, table] :
       std::views::zip(launch_.draw_buffers, request.draw_buffers, result->draws)) {
    if (buffer.spacing == 0 || stream.is_host()) continue;
    download_rows(stream, buffer.values, {result, &table},
                  buffer.first_kept_chain - get_kept_chains(requested).count_before(first_chain_),
                  buffer.kept_chain_count);
  }
}

void LocalStore::run_slices(std::uint32_t step_count, const std::shared_ptr<LaunchResult>& result) {
  Stream& stream = device_.get_stream();
  SliceQueue& queue = *slice_queue_;
  kernels::Segment& slice = launch_.steps;
  do {
    slice.step_count = step_count;
    if (device_.is_gpu) {
      // The wait bounds the delay of an interrupt, and gives the slicer its measurements.
      if (queue.step_count && *queue.step_count + step_count > queue.slicer.get_max_step_count())
        stream.synchronize();
      slice.step_count = std::min(step_count, queue.slicer.get_max_step_count());
      queue.step_count = queue.step_count.value_or(0) + slice.step_count;
    }
    stream.enqueue_timed([&] { throw_if_failed(sampler_.entry->run(&launch_)); },
                         [result, queue = slice_queue_, count = slice.step_count](double seconds) {
                           result->seconds += seconds;
                           queue->slicer.add_measurement(count, seconds);
                           queue->step_count.reset();
                         });
    slice.first_step += slice.step_count;
    slice.recorded_step_count += slice.step_count;
    slice.is_cache_stale = false;
    step_count -= slice.step_count;
  } while (step_count > 0);
}

void LocalStore::reduce(const std::vector<kernels::Linearisation>& linearisations,
                        std::vector<kernels::Moments>& moments) {
  const Device& device = storage_device_;
  const DeviceBuffer device_linearisations(device, linearisations);
  const kernels::SuperchainReduction reduction{get_sums(),
                                               launch_.layout.slot_count(),
                                               sampler_.group_width,
                                               blocks_,
                                               first_block_,
                                               end_block_ - first_block_,
                                               device_linearisations.data<kernels::Linearisation>()};
  moments.resize(reduction.size());
  if (moments.empty()) return;
  const auto enqueue = [&](std::size_t first, std::size_t count, kernels::Moments* results) {
    throw_if_failed(
        device.runtime->reduce(device.index, device.workers.get(), &reduction, first, count, results));
  };
  Stream& stream = device.get_stream();
  if (stream.is_host()) return enqueue(0, moments.size(), moments.data());

  const auto all = std::make_shared<std::vector<kernels::Moments>>(std::move(moments));
  const DeviceBuffer results(device, std::min(moments_per_reduction, all->size()) * sizeof(kernels::Moments));
  for (std::size_t first = 0; first < all->size(); first += moments_per_reduction) {
    const std::size_t count = std::min(moments_per_reduction, all->size() - first);
    enqueue(first, count, results.data<kernels::Moments>());
    stream.download({all, &(*all)[first]}, results.data<void>(), count * sizeof(kernels::Moments));
  }
  moments = Future(stream, all).get();
}

}  // namespace manychain
