#include "host/runtime/chain_batch.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "host/runtime/local_store.hpp"

namespace manychain {
namespace {

// Site kernels look a batch of steps ahead, and the counter must not wrap even there.
constexpr std::uint64_t max_total_step_count = std::numeric_limits<std::uint32_t>::max() - 1024;
constexpr std::uint32_t doubles_per_chunk = 1 << 18;

// A superchain's moments, from those of its blocks. `first` is the index of the first block.
kernels::Moments combine_moments(std::span<const kernels::Moments> parts, kernels::Superchains blocks,
                                 std::uint32_t first) {
  kernels::Moments all{};
  double chain_count = 0;
  for (std::uint32_t block = first; const kernels::Moments& part : parts) {
    all.mean += blocks.size(block) * part.mean;
    chain_count += blocks.size(block++);
  }
  all.mean /= chain_count;
  for (std::uint32_t block = first; const kernels::Moments& part : parts) {
    const double size = blocks.size(block++);
    const double deviation = part.mean - all.mean;
    all.squares += part.squares + size * deviation * deviation;
    all.cubes += part.cubes + deviation * (3 * part.squares + size * deviation * deviation);
    all.fourth_powers +=
        part.fourth_powers +
        deviation * (4 * part.cubes + deviation * (6 * part.squares + size * deviation * deviation));
    all.zeros += part.zeros;
  }
  return all;
}

}  // namespace

ChainBatch::ChainBatch(Device device, DeviceSampler sampler, const BatchShape& shape,
                       const std::vector<Start>& starts, const StoreFactory& make_store)
    : device_(std::move(device)),
      sampler_(std::move(sampler)),
      shape_(shape),
      progress_{sampler_.parameters} {
  shape_.layout.is_weighted = sampler_.entry->is_weighted;
  shape_.layout.statistic_count =
      sampler_.entry->statistic_count + sampler_.model.tables.ladder.get_statistic_count();
  store_ = make_store ? make_store(device_, sampler_, shape_)
                      : std::make_unique<LocalStore>(device_, sampler_, shape_);
  store_->start(starts);
}

Future<LaunchResult> ChainBatch::submit(const LaunchRequest& request) {
  if (std::uint64_t{progress_.total_step_count} + request.step_count > max_total_step_count) {
    throw std::overflow_error("a chain's step count exceeds the 2^32 steps of its random number counter");
  }
  Future<LaunchResult> result = store_->launch(progress_, request);
  progress_.total_step_count += request.step_count;
  progress_.recorded_step_count += request.step_count;
  progress_.is_cache_stale = false;
  return result;
}

std::uint32_t ChainBatch::get_max_launch_step_count(const DrawBuffers& draw_buffers) const {
  std::uint64_t step_count = std::numeric_limits<std::uint32_t>::max();
  for (const kernels::DrawBuffer& buffer : draw_buffers) {
    if (buffer.spacing == 0) continue;
    const std::uint64_t later_draw_count = std::max(1U, store_->get_draw_capacity(buffer)) - 1;
    step_count = std::min(step_count, buffer.count_steps_to_next(progress_.recorded_step_count) +
                                          later_draw_count * buffer.spacing);
  }
  return static_cast<std::uint32_t>(step_count);
}

void ChainBatch::clear_sums() {
  store_->clear_sums();
  progress_.recorded_step_count = 0;
}

ChainStatistics ChainBatch::reduce(std::vector<kernels::Moments> memory) const {
  ChainStatistics raw = reduce_with({}, std::move(memory));
  if (!get_layout().is_weighted) return raw;
  const std::vector<kernels::Linearisation> linearisations = raw.compute_linearisations();
  return reduce_with(linearisations, std::move(raw.moments));
}

ChainStatistics ChainBatch::reduce_with(const std::vector<kernels::Linearisation>& linearisations,
                                        std::vector<kernels::Moments> memory) const {
  store_->reduce(linearisations, memory);
  ChainStatistics statistics{get_superchains(), get_layout(), get_recorded_step_count(), std::move(memory)};
  const kernels::Superchains blocks = shape_.get_blocks();
  const std::size_t blocks_per_superchain = blocks.count / get_superchains().count;
  if (blocks_per_superchain == 1) return statistics;
  std::vector<kernels::Moments> combined;
  for (std::size_t first = 0; first < statistics.moments.size(); first += blocks_per_superchain)
    combined.push_back(combine_moments(std::span(statistics.moments).subspan(first, blocks_per_superchain),
                                       blocks, first % blocks.count));
  statistics.moments = std::move(combined);
  return statistics;
}

void ChainBatch::set_states(const ChainTable& leading_slots) {
  store_->write(Part::state, 0, leading_slots);
  invalidate_cache();
}

void ChainBatch::replace_model(DeviceModel model) {
  sampler_.model = std::move(model);
  store_ = std::make_unique<LocalStore>(device_, sampler_, shape_);
}

ChainBatch ChainBatch::fork(const std::vector<std::uint32_t>& chains, std::uint32_t stream) const {
  std::vector<Future<ChainTable>> states;
  states.reserve(chains.size());
  for (const std::uint32_t chain : chains)
    states.push_back(enqueue_read({Part::state, 0, get_state_slot_count(), {chain, 1}}));
  std::vector<Start> starts;
  for (Future<ChainTable>& future : states) {
    const ChainTable state = future.get();
    starts.emplace_back(state.column(0).data(), state.column(0).data() + state.get_slot_count());
  }
  const auto count = static_cast<std::uint32_t>(chains.size());
  DeviceSampler sampler = sampler_;
  sampler.parameters = get_parameters();
  ChainBatch copies(device_, sampler, {{count, count}, get_layout(), shape_.seed, stream, shape_.precision},
                    starts);
  copies.progress_.total_step_count = get_total_step_count();
  return copies;
}

ChainBatch ChainBatch::fork_evenly(std::uint32_t chain_count, std::uint32_t stream) const {
  const ChainRange range = select_evenly(chain_count);
  std::vector<std::uint32_t> chains(range.count);
  for (std::uint32_t i = 0; i < range.count; ++i) chains[i] = i * range.stride;
  return fork(chains, stream);
}

ChainBatch ChainBatch::create_sibling(DeviceSampler sampler, kernels::Superchains superchains) const {
  const BatchShape shape{superchains,
                         {.measured_count = get_layout().measured_count},
                         shape_.seed,
                         shape_.stream,
                         shape_.precision};
  return {device_, std::move(sampler), shape, {Start()}};
}

ChainRange ChainBatch::select_evenly(std::uint32_t count) const {
  count = std::min(count, get_superchains().chain_count);
  return {0, count, get_superchains().chain_count / count};
}

ChainTable ChainBatch::read_states(std::uint32_t first_slot) const {
  return read(
      {Part::state, first_slot, get_state_slot_count() - first_slot, {0, get_superchains().chain_count}});
}

void ChainBatch::serialize(Archive& archive) {
  archive("progress", progress_);
  const std::uint32_t chain_count = get_superchains().chain_count;
  for (const auto& [key, part, slot_count] : {std::tuple{"state", Part::state, get_state_slot_count()},
                                              {"sums", Part::sums, get_layout().slot_count()}}) {
    Archive tables = archive.get_child(key);
    for (std::uint32_t index = 0, first_chain = 0; first_chain < chain_count; ++index) {
      const std::uint32_t remaining_count = chain_count - first_chain;
      ChainTable table;
      if (!archive.is_reading())
        table = read({part,
                      0,
                      slot_count,
                      {first_chain, std::min(remaining_count, doubles_per_chunk / slot_count + 1)}});
      Archive item = tables.get_item(index);
      table.serialize(item);
      item.require(table.get_slot_count() == slot_count && table.get_chain_count() <= remaining_count);
      if (archive.is_reading()) store_->write(part, first_chain, table);
      first_chain += table.get_chain_count();
    }
  }
}

}  // namespace manychain
