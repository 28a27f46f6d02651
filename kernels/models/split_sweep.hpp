// Parallelizes a regression over rows on a GPU, when it has many rows and few chains.
#pragma once

#include "kernels/models/regression_data.hpp"
#include "kernels/models/tile_sweep.hpp"

namespace manychain::kernels {

// Each block (split) of a group sums its own range of rows. All blocks then add those partial sums in split
// order, and so hold the same bits.
template <class Exec>
class SplitSweep {
 public:
  using DoubleVec = typename Exec::DoubleVec;

  MANYCHAIN_INLINE SplitSweep(const RegressionData& data, const typename Exec::ThreadBlock& thread_block,
                              typename Exec::Workspace& /*workspace*/)
      : column_count_(data.columns), thread_block_(thread_block) {}

  // Every split reads the partial sums of all splits, so with more splits that would take longer than the
  // rows.
  static MANYCHAIN_INLINE SplitRequirements get_requirements(const RegressionData& data) {
    constexpr uint32_t min_tiles_per_split = 512;
    return {max(1U, min(data.observation_tile_count / min_tiles_per_split, 32U)), data.columns + 1};
  }

  static MANYCHAIN_INLINE bool is_folded() { return false; }
  static MANYCHAIN_INLINE uint32_t get_row_index(uint32_t tile, uint32_t r) { return tile * tile_rows + r; }

  // As TileSweep::sum over all rows, and every warp of every split must call it. If the group is split, the
  // first warp returns the whole log density and the others return 0. The scratch is `exchange`, in global
  // memory, which is reusable on return.
  template <bool WithGradient, class Tiles, class Observe>
  MANYCHAIN_INLINE DoubleVec sum(const TileSweep<Exec>& sweep, const Tiles& tiles,
                                 typename Exec::Vector gradient, Observe observe) const {
    uint32_t begin = 0;
    uint32_t end = tiles.size();
    if (thread_block_.split_count > 1) {
      const uint32_t length = (end + thread_block_.split_count - 1) / thread_block_.split_count;
      begin = length * thread_block_.split_index;
      end = min(end, begin + length);
    }
    const DoubleVec partial_sum = sweep.template sum<WithGradient>(tiles, begin, end, gradient, observe);
    if (thread_block_.split_count == 1) return partial_sum;

    const StridedRange coordinates = thread_block_.strided_range(WithGradient ? column_count_ : 0);
    const DoubleVec log_density = thread_block_.sum(partial_sum);
    for (const uint32_t j : coordinates) get_terms(j).set(thread_block_.split_index, sweep.totals()[j]);
    if (thread_block_.is_first_warp()) get_terms(column_count_).set(thread_block_.split_index, log_density);
    thread_block_.wait_for_splits();
    for (const uint32_t j : coordinates) gradient.set(j, convert<typename Exec::Scalar>(add_terms(j)));
    const DoubleVec total = thread_block_.is_first_warp() ? add_terms(column_count_) : DoubleVec(0);
    thread_block_.wait_for_splits();
    return total;
  }

 private:
  MANYCHAIN_INLINE auto get_terms(uint32_t slot) const {
    return thread_block_.exchange.from(slot * thread_block_.split_count);
  }

  MANYCHAIN_INLINE DoubleVec add_terms(uint32_t slot) const {
    DoubleVec total(0);
    MANYCHAIN_UNROLL_BY(4)
    for (uint32_t split = 0; split < thread_block_.split_count; ++split)
      total = total + get_terms(slot)[split];
    return total;
  }

  uint32_t column_count_;
  typename Exec::ThreadBlock thread_block_;
};

}  // namespace manychain::kernels
