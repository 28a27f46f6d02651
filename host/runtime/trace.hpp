// A bounded number of snapshots of the chains, evenly spaced over a window.
#pragma once

#include "host/core/quantiles.hpp"
#include "host/runtime/chain_batch.hpp"

namespace manychain {

struct TraceRequest {
  double draws = 0;                 // the total to keep; 0 disables the trace
  std::uint32_t first_slot = 0;     // a snapshot holds the state from this slot on
  std::uint32_t step_multiple = 1;  // snapshots are taken only at multiples of this
};

class Trace {
 public:
  Trace() = default;
  Trace(const TraceRequest& request, const ChainBatch& batch);

  // Doubles the spacing, and drops snapshots, until a window of `step_count` steps stays within the bound.
  // The result does not depend on earlier calls with lower counts.
  void adjust_spacing_for(std::uint32_t step_count, std::uint32_t recorded_step_count);

  // The buffer through which a launch takes the snapshots that fall in it.
  kernels::DrawBuffer get_draw_buffer() const;
  void add_draws(const ChainTable& draws);

  // Takes a snapshot if there is none.
  void close(const ChainBatch& batch);

  void serialize(Archive& archive, const ChainBatch& batch);

  const std::vector<ChainTable>& get_snapshots() const { return snapshots_; }

  std::uint32_t get_spacing() const { return spacing_; }

  // Of a measured quantity, for each chain.
  std::span<const double> get_values(std::size_t snapshot, std::uint32_t quantity) const {
    return snapshots_[snapshot].column(first_measured_column_ + quantity);
  }

  double get_weight(std::size_t snapshot, std::size_t chain) const {
    return is_weighted_ ? snapshots_[snapshot](chain, snapshots_[snapshot].get_slot_count() - 1) : 1;
  }

  // Of a measured quantity.
  std::vector<WeightedDraw> get_draws(std::uint32_t quantity) const;

 private:
  Selection selection_{};
  std::uint32_t first_measured_column_ = 0;  // in a snapshot
  bool is_weighted_ = false;
  std::uint32_t max_snapshot_count_ = 0;
  std::uint32_t spacing_ = 0;
  std::vector<ChainTable> snapshots_;
};

}  // namespace manychain
