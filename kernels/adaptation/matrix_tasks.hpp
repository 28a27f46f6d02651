// Operations on small matrices in device memory. A task is called once for each index below size(), in any
// order and on any thread; each output is summed by one call, so the bits do not depend on that order.
#pragma once

#include <array>
#include <cstddef>

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

struct MatrixView {
  double* data = nullptr;
  uint32_t row_count = 0;
  uint32_t column_count = 0;
  std::size_t row_stride = 1;
  std::size_t column_stride = 0;

  MANYCHAIN_INLINE double& operator()(std::size_t row, std::size_t column) const {
    return data[row * row_stride + column * column_stride];
  }

  MatrixView transpose() const { return {data, column_count, row_count, column_stride, row_stride}; }
  MatrixView slice_rows(uint32_t count) const {
    return {data, count, column_count, row_stride, column_stride};
  }
  MatrixView slice_columns(uint32_t first, uint32_t count) const {
    return {&(*this)(0, first), row_count, count, row_stride, column_stride};
  }
};

// result = left * right, or result += left * right.
struct MatrixProduct {
  MatrixView result;
  MatrixView left;
  MatrixView right;
  bool accumulates = false;

  std::size_t size() const {
    return std::size_t{count_tiles(result.row_count)} * count_tiles(result.column_count);
  }
  std::size_t get_work() const { return std::size_t{left.column_count} * tile_size; }

  MANYCHAIN_INLINE void operator()(std::size_t index) const {
    const auto first_row = static_cast<uint32_t>(index % count_tiles(result.row_count)) * tile_size;
    const auto first_column = static_cast<uint32_t>(index / count_tiles(result.row_count)) * tile_size;
    result.column_count == 1 ? compute_tile<1>(first_row, 0)
                             : compute_tile<tile_size>(first_row, first_column);
  }

 private:
  static constexpr uint32_t tile_size = 4;
  static MANYCHAIN_INLINE uint32_t count_tiles(uint32_t extent) {
    return (extent + tile_size - 1) / tile_size;
  }

  // A tile that crosses an edge repeats the last row or column.
  template <uint32_t Width>
  MANYCHAIN_INLINE void compute_tile(uint32_t first_row, uint32_t first_column) const {
    std::array<const double*, tile_size> rows{};
    std::array<const double*, Width> columns{};
    unrolled<tile_size>([&](uint32_t i) { rows[i] = &left(min(first_row + i, result.row_count - 1), 0); });
    unrolled<Width>(
        [&](uint32_t j) { columns[j] = &right(0, min(first_column + j, result.column_count - 1)); });
    std::array<double, std::size_t{tile_size} * Width> sums{};
    for (std::size_t k = 0; k < left.column_count; ++k) {
      unrolled<tile_size * Width>([&](uint32_t entry) {
        sums[entry] += rows[entry % tile_size][k * left.column_stride] *
                       columns[entry / tile_size][k * right.row_stride];
      });
    }
    unrolled<tile_size * Width>([&](uint32_t entry) {
      const uint32_t row = first_row + entry % tile_size;
      const uint32_t column = first_column + entry / tile_size;
      if (row < result.row_count && column < result.column_count)
        result(row, column) = (accumulates ? result(row, column) : 0) + sums[entry];
    });
  }
};

struct CopyMatrix {
  MatrixView result;
  MatrixView source;

  std::size_t size() const { return source.column_count; }
  std::size_t get_work() const { return source.row_count; }

  MANYCHAIN_INLINE void operator()(std::size_t column) const {
    for (uint32_t row = 0; row < source.row_count; ++row) result(row, column) = source(row, column);
  }
};

// Subtracts shifts[j] from column j, and then multiplies it by factors[j]. Either may be null.
struct AffineColumns {
  MatrixView matrix;
  const double* shifts;
  const double* factors;

  std::size_t size() const { return matrix.column_count; }
  std::size_t get_work() const { return matrix.row_count; }

  MANYCHAIN_INLINE void operator()(std::size_t column) const {
    const double shift = shifts != nullptr ? shifts[column] : 0;
    const double factor = factors != nullptr ? factors[column] : 1;
    for (uint32_t row = 0; row < matrix.row_count; ++row)
      matrix(row, column) = (matrix(row, column) - shift) * factor;
  }
};

// Writes each column of `source` less its mean. Row j of `moments` gets that mean and the sum of the squared
// deviations.
struct CentreColumns {
  MatrixView result;
  MatrixView source;
  MatrixView moments;

  std::size_t size() const { return source.column_count; }
  std::size_t get_work() const { return std::size_t{2} * source.row_count; }

  MANYCHAIN_INLINE void operator()(std::size_t column) const {
    double mean = 0;
    for (uint32_t row = 0; row < source.row_count; ++row) mean += source(row, column);
    mean /= source.row_count;
    double squares = 0;
    for (uint32_t row = 0; row < source.row_count; ++row) {
      const double deviation = result(row, column) = source(row, column) - mean;
      squares += deviation * deviation;
    }
    moments(column, 0) = mean;
    moments(column, 1) = squares;
  }
};

// Writes the Euclidean norm of each column and, if `normalizes`, divides the column by it.
struct ColumnNorms {
  double* norms;
  MatrixView matrix;
  bool normalizes = false;

  std::size_t size() const { return matrix.column_count; }
  std::size_t get_work() const { return matrix.row_count; }

  MANYCHAIN_INLINE void operator()(std::size_t column) const {
    double squares = 0;
    for (uint32_t row = 0; row < matrix.row_count; ++row)
      squares += matrix(row, column) * matrix(row, column);
    const double norm = norms[column] = sqrt(squares);
    for (uint32_t row = 0; normalizes && norm > 0 && row < matrix.row_count; ++row)
      matrix(row, column) /= norm;
  }
};

// For column j of two centred matrices, writes to row j of `correlations` the correlation of their values and
// that of their absolute values. A constant column has 0.
struct ColumnCorrelations {
  MatrixView correlations;
  MatrixView first;
  MatrixView second;

  std::size_t size() const { return first.column_count; }
  std::size_t get_work() const { return std::size_t{4} * first.row_count; }

  MANYCHAIN_INLINE void operator()(std::size_t column) const {
    double product = 0;
    double absolute_product = 0;
    std::array<double, 2> absolute_sums{};
    std::array<double, 2> squares{};
    for (uint32_t row = 0; row < first.row_count; ++row) {
      const std::array pair{first(row, column), second(row, column)};
      product += pair[0] * pair[1];
      absolute_product += abs(pair[0] * pair[1]);
      unrolled<2>([&](int i) {
        absolute_sums[i] += abs(pair[i]);
        squares[i] += pair[i] * pair[i];
      });
    }
    const auto normalize = [&](double covariance) {
      return squares[0] > 0 && squares[1] > 0 ? covariance / (sqrt(squares[0]) * sqrt(squares[1])) : 0;
    };
    correlations(column, 0) = normalize(product);
    unrolled<2>([&](int i) { squares[i] -= absolute_sums[i] * absolute_sums[i] / first.row_count; });
    correlations(column, 1) =
        normalize(absolute_product - absolute_sums[0] * absolute_sums[1] / first.row_count);
  }
};

}  // namespace manychain::kernels
