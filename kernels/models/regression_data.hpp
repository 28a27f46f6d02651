// A binary regression as the host hands it to the kernels.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "kernels/exec/execution.hpp"

namespace manychain::kernels {

inline constexpr std::uint32_t tile_rows = 4;

// One column of one tile of rows.
template <class Scalar>
struct alignas(tile_rows * sizeof(Scalar)) TileColumn {
  std::array<Scalar, tile_rows> row;
};

// Turns the rows of the prior's root into their derivatives, and returns their log density.
template <class RealVec>
MANYCHAIN_INLINE RealVec log_prior(std::array<RealVec, tile_rows>& rows) {
  RealVec squares(0);
  MANYCHAIN_UNROLL
  for (uint32_t r = 0; r < tile_rows; ++r) {
    squares = fma(rows[r], rows[r], squares);
    rows[r] = -rows[r];
  }
  return RealVec(-0.5) * squares;
}

// One lane's part of a 16 x 16 FP16 matrix: a word of each 8 x 8 block.
struct alignas(16) Fragment {
  std::array<std::uint32_t, 4> blocks;
};

// The rows for tensor cores, in panels of four tiles: the observations, then the prior. A panel is cut into
// chunks of 16 columns. Block 2 h + r of a chunk has its columns from 8 r on, and as its row 2 t + i, row
// 2 h + i of tile t.
struct HalfDesign {
  static constexpr std::uint32_t panel_tiles = 4;
  static constexpr std::uint32_t chunk_columns = 16;
  static constexpr std::uint32_t max_register_columns = 64;

  const Fragment* leading = nullptr;   // [panel][chunk][lane]: the entries / inverse_scale, rounded
  const Fragment* trailing = nullptr;  // their rounding errors
  const TileColumn<float>* offsets = nullptr;
  std::uint32_t observation_panel_count = 0;
  std::uint32_t panel_count = 0;
  std::uint32_t chunk_count = 0;
  float inverse_scale = 0;
  // No derivative exceeds max_offset + max_row_norm * the largest absolute coordinate.
  float max_offset = 0;
  float max_row_norm = 0;
};

// The rows as 16-bit integers, two to a word, for a CPU's reduced force. Each row is its scale times an
// integer vector whose norm is at most max_integer.
struct QuantizedDesign {
  static constexpr float max_integer = 32700;  // leaves room for the rounding errors of a vector
  static constexpr std::uint32_t block_tiles = 16;

  const TileColumn<float>* affine = nullptr;                // [tile][the offsets, the scales]
  const TileColumn<std::uint32_t>* column_pairs = nullptr;  // [tile][pair of columns]
  const TileColumn<std::uint32_t>* row_pairs = nullptr;     // [block][four columns][pair of rows]
};

// Each row is an affine function of the whitened position. A tile is its rows' offsets followed by its
// columns; spare rows are zero.
struct RegressionData {
  using SizeClasses = std::integer_sequence<std::uint32_t, 8, 32, 64, unbounded_size_class>;

  // Observations, with the sign of their response folded in; then the root of the prior's precision. Null if
  // `half` holds them.
  const void* tiles;
  const void* report_tiles;  // the map back to the coefficients, less their values at the origin
  std::uint32_t observation_tile_count;
  std::uint32_t columns;
  HalfDesign half{};
  QuantizedDesign quantized{};
  const void* zero_position = nullptr;  // the position at which every coefficient is 0
  std::uint32_t row_count = 0;          // of the observations, without spare rows

  // A size class fixes the chunk count, and the unbounded one needs that of the largest at least.
  bool fits(std::uint32_t size_class) const {
    if (half.leading == nullptr) return false;
    if (size_class == unbounded_size_class) return 2 * columns > HalfDesign::max_register_columns;
    return columns <= size_class && half.chunk_count == (size_class - 1) / HalfDesign::chunk_columns + 1;
  }

  MANYCHAIN_INLINE std::uint32_t get_coefficient_tile_count() const {
    return (columns + tile_rows - 1) / tile_rows;
  }
  MANYCHAIN_INLINE std::uint32_t get_density_tile_count() const {
    return observation_tile_count + get_coefficient_tile_count();
  }

  // Of the observations, for a CPU's threads to share.
  MANYCHAIN_INLINE std::uint32_t parts() const { return std::clamp(observation_tile_count / 1024, 1U, 128U); }
};

}  // namespace manychain::kernels
