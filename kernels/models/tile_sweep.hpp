// One pass of a thread block over a regression's rows, in short partial sums that are added in double.
#pragma once

#include "kernels/exec/thread_block.hpp"

namespace manychain::kernels {

template <class Exec>
class TileSweep {
 public:
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Vector = typename Exec::Vector;
  using Totals = typename Exec::template Array<double>;

  // `partial_sums` is scratch, with padded_column_count slots for each warp.
  MANYCHAIN_INLINE TileSweep(uint32_t column_count, uint32_t padded_column_count,
                             const typename Exec::ThreadBlock& thread_block, Vector partial_sums,
                             Totals totals)
      : column_count_(column_count),
        padded_column_count_(padded_column_count),
        thread_block_(thread_block),
        partial_sums_(partial_sums),
        totals_(totals) {}

  // Tiles is LaneTiles, WarpTiles or QuantizedTiles, and `begin` and `end` are in its units. Every warp must
  // call it, and gets its own partial sum of the log density. Entry j of the gradient is written to
  // `gradient` and to totals() by the warp that owns j in strided_range. The order of addition depends only
  // on the range and the warp count.
  template <bool WithGradient, class Tiles, class Observe>
  MANYCHAIN_HOT_LOOP DoubleVec sum(const Tiles& shared_tiles, uint32_t begin, uint32_t end, Vector gradient,
                                   Observe observe) const {
    const Tiles tiles = shared_tiles;  // a local copy, which no store can alias
    const uint32_t stripe_length = Tiles::short_sum_length * thread_block_.size();
    DoubleVec total(0);
    for (uint32_t first = begin; first < end; first += stripe_length) {
      if (WithGradient || first == begin) thread_block_.barrier();
      const RealVec short_sum =
          tiles.template sum<WithGradient>(thread_block_, first, min(end, first + stripe_length),
                                           get_partial_sum(thread_block_.warp_index()), observe);
      total = total + convert<double>(short_sum);
      if constexpr (WithGradient) merge_partial_sums(first == begin, gradient);
    }
    return total;
  }

  MANYCHAIN_INLINE Totals totals() const { return totals_; }

 private:
  MANYCHAIN_INLINE Vector get_partial_sum(uint32_t warp) const {
    return partial_sums_.from(warp * padded_column_count_);
  }

  // Adds every warp's partial sum to the running gradient, in warp order.
  MANYCHAIN_INLINE void merge_partial_sums(bool is_first, Vector gradient) const {
    thread_block_.barrier();
    for (const uint32_t j : thread_block_.strided_range(column_count_)) {
      RealVec sum = get_partial_sum(0)[j];
      MANYCHAIN_UNROLL_BY(2)
      for (uint32_t warp = 1; warp < thread_block_.size(); ++warp) sum = sum + get_partial_sum(warp)[j];
      const DoubleVec total = convert<double>(sum) + (is_first ? DoubleVec(0) : totals_[j]);
      totals_.set(j, total);
      gradient.set(j, convert<Scalar>(total));
    }
  }

  uint32_t column_count_;
  uint32_t padded_column_count_;
  typename Exec::ThreadBlock thread_block_;
  Vector partial_sums_;
  Totals totals_;
};

}  // namespace manychain::kernels
