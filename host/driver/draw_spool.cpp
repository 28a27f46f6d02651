#include "host/driver/draw_spool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/core/digest.hpp"
#include "host/core/spelling.hpp"
#include "host/runtime/discovery.hpp"

namespace manychain {
namespace {

constexpr std::size_t doubles_per_draw_tile = 1 << 20;

Selection select_kept_slots(const DrawRequest& request, const ChainBatch& batch) {
  std::uint32_t first = batch.get_state_layout().has_log_density ? batch.get_state_layout().log_density_slot
                                                                 : batch.get_first_measured_slot();
  if (has_indicators(request.quantities, batch.get_layout().measured_count)) first = 0;
  return {Part::state, first, batch.get_observed_slot_count() - first,
          batch.select_evenly(request.options.chains.value_or(batch.get_superchains().chain_count))};
}

}  // namespace

void check_draw_capacity(const DrawOptions& options, double draw_count, std::size_t column_count) {
  const double bytes = draw_count * static_cast<double>(column_count * sizeof(double));
  const auto available_bytes = static_cast<double>(
      options.folder ? std::filesystem::space(*options.folder).available : get_host_memory_bytes());
  if (bytes <= available_bytes) return;
  throw InputError(
      fmt::format("{:.3g} draws need about {:.3g} GB, and {} has {:.3g} GB; keep fewer with {}, {} or {}",
                  draw_count, bytes / 1e9, options.folder.value_or("memory"), available_bytes / 1e9,
                  format_option("thin"), format_option("draws.chains"), format_option("quantities")));
}

DrawSpool::DrawSpool(DrawRequest request, const ChainBatch& batch)
    : request_(std::move(request)),
      state_(select_kept_slots(request_, batch)),
      tile_step_count_(
          static_cast<std::uint32_t>(doubles_per_draw_tile / (get_chain_count() * get_column_count()) + 1)),
      tiles_(request_.checkpoint, request_.options.folder),
      last_sums_(get_chain_count(), diagnostic_column_count) {}

void DrawSpool::check_capacity_for(std::uint32_t step_count) const {
  // A disk reports its free space, but the memory limit also covers the draws so far.
  const std::uint32_t draw_count =
      step_count / request_.thin - (request_.options.folder ? get_draw_count() : 0);
  check_draw_capacity(request_.options, static_cast<double>(draw_count) * get_chain_count(),
                      get_column_count() + request_.quantities.size());
}

kernels::DrawBuffer DrawSpool::get_draw_buffer() const {
  return {.spacing = request_.thin,
          .sum_slot_count = diagnostic_column_count,
          .first_state_slot = state_.first_slot,
          .state_slot_count = state_.slots,
          .chain_stride = state_.chains.stride,
          .kept_chain_count = state_.chains.count};
}

void DrawSpool::add_draws(ChainTable draws) {
  drain();
  undrained_draws_ = std::move(draws);
}

void DrawSpool::drain() {
  const ChainTable table = std::exchange(undrained_draws_, {});
  for (std::size_t first = 0; first < table.get_slot_count(); first += get_column_count()) {
    double* next = pending_rows_.emplace_back(get_chain_count() * get_column_count()).data();
    for (std::size_t chain = 0; chain < get_chain_count(); ++chain) {
      for (std::size_t slot = 0; slot < diagnostic_column_count; ++slot) {
        const double sum = table(chain, first + slot);
        *next++ = sum - std::exchange(last_sums_(chain, slot), sum);
      }
      for (std::size_t column = diagnostic_column_count; column < get_column_count(); ++column)
        *next++ = table(chain, first + column);
    }
    if (pending_rows_.size() == tile_step_count_) flush();
  }
}

void DrawSpool::flush() {
  std::vector<double> tile;
  tile.reserve(get_tile_bytes() / sizeof(double));
  for (std::size_t chain = 0; chain < get_chain_count(); ++chain) {
    for (const std::vector<double>& step : pending_rows_)
      tile.insert(tile.end(), &step[chain * get_column_count()],
                  &step[chain * get_column_count()] + get_column_count());
  }
  tiles_.append(view_bytes(std::span(tile)));
  pending_rows_.clear();
}

void DrawSpool::restart() {
  tiles_.clear();
  undrained_draws_ = {};
  pending_rows_.clear();
  last_sums_ = ChainTable(get_chain_count(), diagnostic_column_count);
}

void DrawSpool::serialize(Archive& archive) {
  drain();
  archive("tile_step_count", tile_step_count_);
  archive("tiles", tiles_, get_tile_bytes());
  archive("pending_draws", pending_rows_);
  for (const std::vector<double>& rows : pending_rows_)
    archive.require(rows.size() == get_chain_count() * get_column_count(), "pending_draws");
  archive("last_sums", last_sums_);
}

std::vector<double> DrawSpool::read(std::size_t first_row, std::size_t count) const {
  const std::size_t draw_count = get_draw_count();
  const std::size_t end_row = first_row + count;
  std::vector<double> rows(count * get_column_count());
  const auto copy_rows = [&](const double* from, std::size_t row, std::size_t row_count) {
    std::copy_n(from, row_count * get_column_count(), &rows[(row - first_row) * get_column_count()]);
  };
  if (count == 0) return rows;
  std::vector<double> part;
  for (std::size_t tile = 0; tile < tiles_.get_tile_count(); ++tile) {
    const std::size_t first_step = tile * tile_step_count_;
    const auto count_rows_before = [&](std::size_t row) {
      return row / draw_count * tile_step_count_ +
             std::clamp(row % draw_count, first_step, first_step + tile_step_count_) - first_step;
    };
    const std::size_t first = count_rows_before(first_row);
    const std::size_t end = count_rows_before(end_row);
    part.resize((end - first) * get_column_count());
    tiles_.read(tile, first * get_column_count() * sizeof(double), std::as_writable_bytes(std::span(part)));
    for (std::size_t index = first, row_count = 0; index < end; index += row_count) {
      row_count = std::min(tile_step_count_ - index % tile_step_count_, end - index);
      copy_rows(&part[(index - first) * get_column_count()],
                index / tile_step_count_ * draw_count + first_step + index % tile_step_count_, row_count);
    }
  }
  const std::size_t flushed_count = draw_count - pending_rows_.size();
  for (std::size_t chain = first_row / draw_count; chain * draw_count < end_row; ++chain) {
    const std::size_t start = chain * draw_count + flushed_count;
    for (std::size_t row = std::max(start, first_row); row < std::min(start + pending_rows_.size(), end_row);
         ++row)
      copy_rows(&pending_rows_[row - start][chain * get_column_count()], row, 1);
  }
  return rows;
}

}  // namespace manychain
