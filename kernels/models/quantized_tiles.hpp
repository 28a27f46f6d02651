// A regression's two matrix products in 16-bit integers, for a CPU's reduced force.
#pragma once

#include <array>
#include <functional>

#include "kernels/exec/thread_block.hpp"
#include "kernels/models/regression_data.hpp"

namespace manychain::kernels {

// One instruction multiplies a pair of integers by a pair, for each chain. No 32-bit sum overflows: the
// position is scaled to an L2 norm of max_integer, and a block's derivatives to an L1 norm of max_integer.
template <class Exec>
class QuantizedTiles {
 public:
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using Vector = typename Exec::Vector;
  using Words = typename Exec::template Array<uint32_t>;

  static constexpr uint32_t short_sum_length = 1024;

  // The slot count of `packed`.
  static MANYCHAIN_INLINE uint32_t get_packed_size(uint32_t column_count) { return (column_count + 1) / 2; }

  MANYCHAIN_INLINE QuantizedTiles(const RegressionData& data, Vector position, Words packed)
      : design_(data.quantized),
        column_count_(data.columns),
        observation_tile_count_(data.observation_tile_count),
        packed_(packed) {
    RealVec squares(min_magnitude);
    for (uint32_t j = 0; j < column_count_; ++j) squares = fma(position[j], position[j], squares);
    position_unit_ = sqrt(squares) * RealVec(1 / QuantizedDesign::max_integer);
    const RealVec scale = divide(RealVec(1), position_unit_);
    for (uint32_t j = 0; j < column_count_; j += 2)
      packed.set(j / 2,
                 round_to_pair(position[j], j + 1 < column_count_ ? position[j + 1] : RealVec(0), scale));
  }

  // As LaneTiles::sum, without the log density.
  template <bool WithGradient, class Observe>
  MANYCHAIN_INLINE RealVec sum(const typename Exec::ThreadBlock& /*thread_block*/, uint32_t begin,
                               uint32_t end, Vector gradient, Observe observe) const {
    for (uint32_t j = 0; j < column_count_; ++j) gradient.set(j, RealVec(0));
    for (uint32_t first = begin, tile_count = 0; first < end; first += tile_count) {
      tile_count = min(block_tiles - first % block_tiles, end - first);
      std::array<Rows, block_tiles> derivatives;
      for (uint32_t i = 0; i < tile_count; ++i) derivatives[i] = predict(first + i);
      RealVec absolute_sum(min_magnitude);
      for (uint32_t i = 0; i < tile_count; ++i) {
        Rows rows = derivatives[i];
        first + i < observation_tile_count_ ? observe(first + i, std::identity(), rows) : log_prior(rows);
        unrolled<tile_rows>(
            [&](int r) { derivatives[i][r] = rows[r] = rows[r] * RealVec(get_scales(first + i).row[r]); });
        absolute_sum = absolute_sum + ((abs(rows[0]) + abs(rows[1])) + (abs(rows[2]) + abs(rows[3])));
      }
      accumulate_gradient(first, tile_count, derivatives,
                          absolute_sum * RealVec(1 / QuantizedDesign::max_integer), gradient);
    }
    return RealVec(0);
  }

 private:
  using Rows = std::array<RealVec, tile_rows>;
  using Sums = std::array<UInt32Vec, tile_rows>;

  static constexpr uint32_t block_tiles = QuantizedDesign::block_tiles;
  static constexpr float min_magnitude = 1e-25F;  // keeps the scale of a zero vector finite

  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits, in two's complement.
  static MANYCHAIN_INLINE UInt32Vec round_to_pair(RealVec low, RealVec high, RealVec scale) {
    const auto round = [&](RealVec x) { return reinterpret<uint32_t>(fma(x, scale, RealVec(0x1.8p23))); };
    return (round(low) & UInt32Vec(0xFFFF)) | (round(high) << 16);
  }

  // sums[i] is the sum over k of get_pair(k) times entry i of words[k].
  template <class GetPair>
  static MANYCHAIN_INLINE Sums multiply(const TileColumn<uint32_t>* words, uint32_t count, GetPair get_pair) {
    Sums sums{UInt32Vec(0), UInt32Vec(0), UInt32Vec(0), UInt32Vec(0)};
    MANYCHAIN_UNROLL
    for (uint32_t k = 0; k < count; ++k, ++words) {
      const UInt32Vec pair = get_pair(k);
      unrolled<tile_rows>(
          [&](int i) { sums[i] = multiply_add_pairs(UInt32Vec(words->row[i]), pair, sums[i]); });
    }
    return sums;
  }

  MANYCHAIN_INLINE const TileColumn<float>& get_scales(uint32_t tile) const {
    return design_.affine[2 * std::size_t{tile} + 1];
  }

  MANYCHAIN_INLINE Rows predict(uint32_t tile) const {
    const uint32_t pair_count = get_packed_size(column_count_);
    const Sums sums = multiply(design_.column_pairs + std::size_t{tile} * pair_count, pair_count,
                               [&](uint32_t k) { return packed_[k]; });
    Rows rows;
    unrolled<tile_rows>([&](int r) {
      rows[r] = fma(convert<float>(sums[r]) * position_unit_, RealVec(get_scales(tile).row[r]),
                    RealVec(design_.affine[2 * std::size_t{tile}].row[r]));
    });
    return rows;
  }

  MANYCHAIN_INLINE void accumulate_gradient(uint32_t first_tile, uint32_t tile_count,
                                            const std::array<Rows, block_tiles>& derivatives, RealVec unit,
                                            Vector gradient) const {
    const RealVec scale = divide(RealVec(1), unit);
    std::array<UInt32Vec, 2 * std::size_t{block_tiles}> pairs;
    for (uint32_t i = 0; i < tile_count; ++i)
      unrolled<2>([&](int h) {
        pairs[2 * i + h] = round_to_pair(derivatives[i][2 * h], derivatives[i][2 * h + 1], scale);
      });
    const uint32_t quad_count = (column_count_ + 3) / 4;
    const uint32_t skipped_count = first_tile % block_tiles;
    const auto* words =
        design_.row_pairs + 2 * (std::size_t{first_tile - skipped_count} * quad_count + skipped_count);
    for (uint32_t quad = 0; quad < quad_count; ++quad, words += pairs.size()) {
      const Sums sums = multiply(words, 2 * tile_count, [&](uint32_t k) { return pairs[k]; });
      unrolled<4>([&](int i) {
        const uint32_t j = 4 * quad + i;
        if (j < column_count_) gradient.set(j, fma(convert<float>(sums[i]), unit, gradient[j]));
      });
    }
  }

  QuantizedDesign design_;
  uint32_t column_count_;
  uint32_t observation_tile_count_;
  Words packed_;
  RealVec position_unit_;
};

}  // namespace manychain::kernels
