#include "host/runtime/trace.hpp"

#include <algorithm>
#include <cmath>

namespace manychain {
namespace {

constexpr double max_trace_value_count = 1 << 23;
constexpr std::uint32_t max_traced_chain_count = 1 << 15;
constexpr double snapshot_headroom = 1.5;  // doubling the spacing drops half of the snapshots

}  // namespace

Trace::Trace(const TraceRequest& request, const ChainBatch& batch)
    : selection_{Part::state, request.first_slot, batch.get_observed_slot_count() - request.first_slot,
                 batch.select_evenly(max_traced_chain_count)},
      first_measured_column_(batch.get_first_measured_slot() - request.first_slot),
      is_weighted_(batch.get_layout().is_weighted),
      spacing_(request.draws > 0 ? request.step_multiple : 0) {
  const double draws = std::min(request.draws, max_trace_value_count / selection_.slots);
  max_snapshot_count_ =
      static_cast<std::uint32_t>(snapshot_headroom * std::ceil(draws / selection_.chains.count));
}

void Trace::adjust_spacing_for(std::uint32_t step_count, std::uint32_t recorded_step_count) {
  if (spacing_ == 0) return;
  snapshots_.resize(recorded_step_count / spacing_);  // drops one that close took
  while (step_count / spacing_ > max_snapshot_count_) {
    spacing_ *= 2;
    std::vector<ChainTable> kept;
    for (std::size_t i = 1; i < snapshots_.size(); i += 2) kept.push_back(std::move(snapshots_[i]));
    snapshots_ = std::move(kept);
  }
}

kernels::DrawBuffer Trace::get_draw_buffer() const {
  return {.spacing = spacing_,
          .first_state_slot = selection_.first_slot,
          .state_slot_count = selection_.slots,
          .chain_stride = selection_.chains.stride,
          .kept_chain_count = selection_.chains.count};
}

std::vector<WeightedDraw> Trace::get_draws(std::uint32_t quantity) const {
  std::vector<WeightedDraw> all(snapshots_.size() * selection_.chains.count);
  auto next = all.begin();
  for (std::size_t snapshot = 0; snapshot < snapshots_.size(); ++snapshot) {
    for (std::size_t chain = 0; const double value : get_values(snapshot, quantity))
      *next++ = {value, get_weight(snapshot, chain++)};
  }
  return all;
}

void Trace::add_draws(const ChainTable& draws) {
  for (std::size_t column = 0; column < draws.get_slot_count(); column += selection_.slots) {
    ChainTable& snapshot = snapshots_.emplace_back(draws.get_chain_count(), selection_.slots);
    std::copy_n(draws.column(column).data(), draws.get_chain_count() * selection_.slots,
                snapshot.column(0).data());
  }
}

void Trace::close(const ChainBatch& batch) {
  if (spacing_ > 0 && snapshots_.empty()) snapshots_.push_back(batch.read(selection_));
}

void Trace::serialize(Archive& archive, const ChainBatch& batch) {
  const std::uint32_t first_slot = archive.exchange("first_slot", selection_.first_slot);
  archive.require(first_slot <= batch.get_first_measured_slot(), "first_slot");
  if (archive.is_reading()) *this = Trace({.first_slot = first_slot}, batch);
  archive("max_snapshot_count", max_snapshot_count_);
  archive("spacing", spacing_);
  archive("snapshots", snapshots_);
  for (const ChainTable& snapshot : snapshots_)
    archive.require(snapshot.get_chain_count() == selection_.chains.count &&
                        snapshot.get_slot_count() == selection_.slots,
                    "snapshots");
}

}  // namespace manychain
