// Raw draws in an append-only file, which is written step by step and read chain by chain.
#pragma once

#include "host/io/tile_file.hpp"
#include "host/models/model.hpp"
#include "host/runtime/chain_batch.hpp"

namespace manychain {

struct DrawRequest {
  DrawOptions options;
  std::optional<std::string> checkpoint;
  std::uint32_t thin;
  std::vector<Quantity> quantities;
  std::vector<IndicatorLocation> indicators;
};

// Throws InputError with the size, if `draw_count` rows of `column_count` doubles do not fit.
void check_draw_capacity(const DrawOptions& options, double draw_count, std::size_t column_count);

// A row holds the increments of one chain's diagnostic sums since its last draw, and then its state from some
// slot on. The file holds tiles of a few MB, each with the rows of some draws as [chain][draw]. The draws of
// an incomplete tile stay in memory.
class DrawSpool {
 public:
  static constexpr std::uint32_t diagnostic_column_count = kernels::SumLayout::divergences_slot + 1;

  DrawSpool(DrawRequest request, const ChainBatch& batch);

  void check_capacity_for(std::uint32_t step_count) const;

  // The buffer through which a launch takes the draws that fall in it.
  kernels::DrawBuffer get_draw_buffer() const;

  // The draws become rows only in `drain`, which can therefore run while a GPU executes the next launch.
  void add_draws(ChainTable draws);
  void drain();

  // Discards the draws so far. Their bytes stay in the file, since the last checkpoint may need them.
  void restart();

  // The tiles stay in their own file, beside the checkpoint.
  void serialize(Archive& archive);

  const DrawRequest& get_request() const { return request_; }
  std::uint32_t get_chain_count() const { return state_.chains.count; }
  std::uint32_t get_draw_count() const {
    return static_cast<std::uint32_t>(tiles_.get_tile_count() * tile_step_count_ + pending_rows_.size());
  }
  std::size_t get_column_count() const { return diagnostic_column_count + state_.slots; }
  std::size_t get_column(std::uint32_t slot) const {
    return diagnostic_column_count + slot - state_.first_slot;
  }

  // Rows are numbered chain by chain.
  std::vector<double> read(std::size_t first_row, std::size_t count) const;

 private:
  std::size_t get_tile_bytes() const {
    return std::size_t{get_chain_count()} * tile_step_count_ * get_column_count() * sizeof(double);
  }
  void flush();

  DrawRequest request_;
  Selection state_;
  std::uint32_t tile_step_count_;
  TileFile tiles_;
  std::vector<std::vector<double>> pending_rows_;  // each as [chain][column]
  ChainTable last_sums_;
  ChainTable undrained_draws_;
};

}  // namespace manychain
