// Parallelizes a regression over rows on a CPU, when it has many rows and few chains.
#pragma once

#include "kernels/models/lane_tiles.hpp"
#include "kernels/models/tile_sweep.hpp"

namespace manychain::kernels {

// Threads can divide the partitions (parts) of the rows, whose sums are added in order. If the chains would
// leave most lanes idle, they are folded: each occupies several lanes. Neither choice depends on the thread
// count, so neither do the results.
template <class Exec>
class PartitionedSweep {
 public:
  using Scalar = typename Exec::Scalar;
  using DoubleVec = typename Exec::DoubleVec;
  using Vector = typename Exec::Vector;

  MANYCHAIN_INLINE PartitionedSweep(const RegressionData& data,
                                    const typename Exec::ThreadBlock& thread_block,
                                    typename Exec::Workspace& workspace)
      : data_(data),
        thread_block_(thread_block),
        is_folded_(thread_block.get_chain_count() <= width / fold &&
                   data.observation_tile_count >= min_folded_tile_count),
        part_count_(is_folded_ || data.parts() > 1 ? data.parts() : 0),
        folded_position_(workspace.template allocate<Scalar>(is_folded_ ? data.columns : 0)),
        partial_sums_(workspace.template allocate<Scalar>(std::size_t{part_count_} * data.columns)),
        totals_(workspace.template allocate<double>(std::size_t{part_count_} * (data.columns + 1))) {}

  MANYCHAIN_INLINE bool is_folded() const { return is_folded_; }

  // The index of the observation in each lane of rows[r], in a call of observe(tile, from_owner, rows).
  MANYCHAIN_INLINE typename Exec::UInt32Vec get_row_index(uint32_t tile, uint32_t r) const {
    using UInt32Vec = typename Exec::UInt32Vec;
    if (!is_folded_ || tile >= data_.observation_tile_count / fold * fold)
      return UInt32Vec(tile * tile_rows + r);
    return UInt32Vec(tile * tile_rows + r * fold) + (Exec::Lanes::iota_from(0) & UInt32Vec(fold - 1));
  }

  // As TileSweep::sum over every tile. `remainder_sweep` handles the tiles that are in no part. Only
  // LaneTiles can be folded.
  template <bool WithGradient, class Tiles, class Observe>
  MANYCHAIN_INLINE DoubleVec sum(const TileSweep<Exec>& remainder_sweep, const Tiles& tiles, Vector gradient,
                                 Observe observe) const {
    const uint32_t partitioned_tile_count = part_count_ == 0 ? 0 : data_.observation_tile_count / fold * fold;
    const DoubleVec remainder = remainder_sweep.template sum<WithGradient>(
        tiles, partitioned_tile_count, data_.get_density_tile_count(), gradient, observe);
    if (part_count_ == 0) return remainder;
    if (!is_folded_) {
      sum_parts<WithGradient>(tiles, partitioned_tile_count, observe);
    } else if constexpr (std::is_same_v<Tiles, LaneTiles<Exec>>) {
      fold_position(tiles.position());
      sum_parts<WithGradient>(LaneTiles<Exec, fold>(data_, data_.tiles, folded_position_),
                              partitioned_tile_count / fold, observe);
    }
    for (uint32_t j = 0; WithGradient && j < data_.columns; ++j)
      gradient.set(j, convert<Scalar>(add_part_totals(remainder_sweep.totals()[j], j)));
    return add_part_totals(remainder, data_.columns);
  }

 private:
  static constexpr uint32_t width = Exec::Lanes::group_width;
  static constexpr uint32_t fold = Exec::Lanes::block_bytes / sizeof(Scalar);
  static constexpr uint32_t min_folded_tile_count = 32;

  MANYCHAIN_INLINE void fold_position(Vector position) const {
    for (uint32_t j = 0; j < data_.columns; ++j) {
      for (uint32_t lane = 0; lane < width; ++lane)
        folded_position_.at(j, lane) = position.at(j, lane / fold);
    }
  }

  // A part's totals are its gradient and then its log likelihood.
  MANYCHAIN_INLINE auto get_part_totals(uint32_t part) const {
    return totals_.from(part * (data_.columns + 1));
  }

  template <bool WithGradient, class Tiles, class Observe>
  MANYCHAIN_INLINE void sum_parts(const Tiles& tiles, uint64_t tile_count, Observe observe) const {
    const auto get_first_tile = [&](uint32_t part) {
      return static_cast<uint32_t>(tile_count * part / part_count_);
    };
    thread_block_.for_each_part(part_count_, [&](uint32_t part) {
      const Vector scratch = partial_sums_.from(part * data_.columns);
      const TileSweep<Exec> sweep(data_.columns, data_.columns, thread_block_, scratch,
                                  get_part_totals(part));
      get_part_totals(part).set(data_.columns,
                                sweep.template sum<WithGradient>(tiles, get_first_tile(part),
                                                                 get_first_tile(part + 1), scratch, observe));
    });
  }

  MANYCHAIN_CALLED DoubleVec add_part_totals(DoubleVec remainder, uint32_t slot) const {
    DoubleVec sum = get_part_totals(0)[slot];
    for (uint32_t part = 1; part < part_count_; ++part) sum = sum + get_part_totals(part)[slot];
    if (!is_folded_) return sum + remainder;
    const auto by_lane = unpack(sum);
    auto by_chain = unpack(remainder);
    for (uint32_t lane = 0; lane < thread_block_.get_chain_count() * fold; ++lane)
      by_chain[lane / fold] += by_lane[lane];
    for (uint32_t padding = thread_block_.get_chain_count(); padding < width; ++padding)
      by_chain[padding] = by_chain[padding - 1];
    return Exec::Lanes::load(by_chain.data());
  }

  RegressionData data_;
  typename Exec::ThreadBlock thread_block_;
  bool is_folded_;
  uint32_t part_count_;
  Vector folded_position_;
  Vector partial_sums_;
  typename Exec::template Array<double> totals_;
};

}  // namespace manychain::kernels
