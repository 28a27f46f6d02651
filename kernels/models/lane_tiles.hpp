// A regression's two matrix products, with each lane computing for its own chain.
#pragma once

#include <array>
#include <functional>

#include "kernels/exec/thread_block.hpp"
#include "kernels/models/regression_data.hpp"

namespace manychain::kernels {

// If Fold > 1, each chain occupies Fold adjacent lanes, and the rows are interleaved among them.
template <class Exec, uint32_t Fold = 1>
class LaneTiles {
 public:
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using Vector = typename Exec::Vector;
  using Rows = std::array<RealVec, tile_rows>;

  // A warp adds this many tiles in working precision, and those partial sums are added in double.
  static constexpr uint32_t short_sum_length = 64;

  MANYCHAIN_INLINE LaneTiles(const RegressionData& data, const void* tiles, Vector position)
      : tiles_(static_cast<const Column*>(tiles)),
        column_count_(data.columns),
        observation_tile_count_(data.observation_tile_count),
        size_(data.get_density_tile_count()),
        position_(position) {}

  MANYCHAIN_INLINE uint32_t size() const { return size_; }
  MANYCHAIN_INLINE Vector position() const { return position_; }

  // Over this warp's folded tiles from `begin` to `end`, returns the log density and writes its gradient to
  // `gradient`. observe(tile, from_owner, rows) replaces a tile's predictors by the derivatives of their log
  // probabilities, and returns its log likelihood. The rows may belong to another lane's chain; from_owner(x)
  // is that lane's x.
  template <bool WithGradient, class Observe>
  MANYCHAIN_INLINE RealVec sum(const typename Exec::ThreadBlock& thread_block, uint32_t begin, uint32_t end,
                               Vector gradient, Observe observe) const {
    for (uint32_t j = 0; WithGradient && j < column_count_; ++j) gradient.set(j, RealVec(0));
    RealVec log_density(0);
    for (const uint32_t tile : thread_block.strided_range(begin, end)) {
      Rows rows = predict(tile);
      const bool is_observed = Fold > 1 || tile < observation_tile_count_;
      log_density =
          log_density + (is_observed ? observe(Fold * tile, std::identity(), rows) : log_prior(rows));
      if constexpr (WithGradient) accumulate_gradient(tile, rows, gradient);
    }
    return log_density;
  }

  MANYCHAIN_INLINE Rows predict(uint32_t tile) const {
    const Column* const first = get_tile(tile);
    Rows rows = load_entries(first);
    MANYCHAIN_UNROLL_FOUR
    for (uint32_t j = 0; j < column_count_; ++j) {
      const Rows entries = load_entries(first + 1 + j);
      const RealVec coordinate = position_[j];
      MANYCHAIN_UNROLL
      for (uint32_t r = 0; r < tile_rows; ++r) rows[r] = fma(entries[r], coordinate, rows[r]);
    }
    return rows;
  }

 private:
  using Column = TileColumn<Scalar>;

  MANYCHAIN_INLINE const Column* get_tile(uint32_t tile) const {
    return tiles_ + std::size_t{tile} * Fold * (1 + column_count_);
  }

  MANYCHAIN_INLINE Rows load_entries(const Column* column) const {
    if constexpr (Fold == 1) {
      const Column loaded = *column;
      return {RealVec(loaded.row[0]), RealVec(loaded.row[1]), RealVec(loaded.row[2]), RealVec(loaded.row[3])};
    } else {
      const auto load_row = [&](std::size_t row) {
        return Exec::Lanes::broadcast_block(
            &column[row / tile_rows * (1 + column_count_)].row[row % tile_rows]);
      };
      return {load_row(0), load_row(Fold), load_row(2 * Fold), load_row(3 * Fold)};
    }
  }

  MANYCHAIN_INLINE void accumulate_gradient(uint32_t tile, const Rows& derivatives, Vector partial) const {
    const Column* const first = get_tile(tile);
    MANYCHAIN_UNROLL_FOUR
    for (uint32_t j = 0; j < column_count_; ++j) {
      const Rows entries = load_entries(first + 1 + j);
      RealVec sum = partial[j];
      MANYCHAIN_UNROLL
      for (uint32_t r = 0; r < tile_rows; ++r) sum = fma(entries[r], derivatives[r], sum);
      partial.set(j, sum);
    }
  }

  const Column* tiles_;
  uint32_t column_count_;
  uint32_t observation_tile_count_;
  uint32_t size_;
  Vector position_;
};

}  // namespace manychain::kernels
