#include "host/models/regression_upload.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/exec/tensor_cores.hpp"
#include "kernels/models/regression_data.hpp"

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using kernels::HalfDesign;
using kernels::QuantizedDesign;
using kernels::RegressionData;
using kernels::tile_rows;
using kernels::TileColumn;

constexpr std::size_t tiles_per_task = 256;
constexpr Index multiplications_per_task = 1 << 27;
// With fewer columns a CPU gains nothing from integers, and from the shorter link.
constexpr std::uint32_t min_quantized_column_count = 16;
constexpr std::uint32_t min_reduced_logit_column_count = 6;

// Writes the rows of matrix * (centre + scale * q), as tiles of functions of q. Returns their end.
template <class Number>
TileColumn<Number>* put_tiles(const MatrixXd& matrix, const AffineTransform& frame, TileColumn<Number>* tiles,
                              kernels::Workers& workers, const Monitor& monitor) {
  const Index tile_size = 1 + matrix.cols();
  const Index block_row_count =
      tile_rows * std::clamp<Index>(multiplications_per_task / tile_rows / frame.scale.size(), 16, 1024);
  workers.for_each((matrix.rows() - 1) / block_row_count + 1, 1, [&](std::size_t task) {
    monitor.check();
    const Index first = static_cast<Index>(task) * block_row_count;
    const Index rows = std::min(block_row_count, matrix.rows() - first);
    const auto block = matrix.middleRows(first, rows);
    const VectorXd offsets = block * frame.centre;
    // A block of a diagonal or triangular matrix has zero columns at its ends.
    Index begin = 0;
    Index end = block.cols();
    while (begin < end && block.col(begin).isZero(0)) ++begin;
    while (begin < end && block.col(end - 1).isZero(0)) --end;
    const MatrixXd slopes = block.middleCols(begin, end - begin) * frame.scale.middleRows(begin, end - begin);
    for (Index row = 0; row < rows; ++row) {
      TileColumn<Number>* const tile = tiles + (first + row) / tile_rows * tile_size;
      tile[0].row[row % tile_rows] = static_cast<Number>(offsets[row]);
      for (Index j = 0; j < slopes.cols(); ++j)
        tile[1 + j].row[row % tile_rows] = static_cast<Number>(slopes(row, j));
    }
  });
  return tiles + (matrix.rows() + tile_rows - 1) / tile_rows * tile_size;
}

template <class T>
const T* add_buffer(DeviceModel& model, const Device& device, const std::vector<T>& values) {
  return model.buffers.emplace_back(device, values).template data<T>();
}

// A view of one tile in float, with a column of the map for each column of the design.
Eigen::Map<const Eigen::Matrix4Xf> view_entries(const TileColumn<float>* tiles, std::size_t tile,
                                                std::uint32_t column_count) {
  return {tiles[tile * (1 + column_count) + 1].row.data(), tile_rows, column_count};
}

std::uint32_t pack_pair(std::uint16_t low, std::uint16_t high) { return low | std::uint32_t{high} << 16; }

// One scale serves all entries, so their absolute error is 2^-39 of the largest. That is within the rounding
// error of float unless the largest far exceeds the typical entry of a whitened design, 1 / sqrt(rows).
bool fits_half_range(double max_entry, std::uint32_t observation_tile_count) {
  return max_entry <= 256 && max_entry * std::sqrt(observation_tile_count * double{tile_rows}) <= 0x1p17;
}

// Fills data.half, unless the entries do not fit its range.
bool add_half_design(const TileColumn<float>* tiles, RegressionData& data, DeviceModel& model,
                     const Device& device) {
  constexpr std::uint32_t warp_size = kernels::ScalarLanes::group_width;
  constexpr float certain_offset = 40;   // a row whose log probability is 0, for the padding of a panel
  constexpr float max_slope_excess = 8;  // over the absolute predictor, a latent draw included
  HalfDesign& half = data.half;
  float max_entry = 0;
  half.max_offset = certain_offset;
  for (std::size_t tile = 0; tile < data.get_density_tile_count(); ++tile) {
    const auto entries = view_entries(tiles, tile, data.columns).cwiseAbs();
    max_entry = std::max(max_entry, entries.maxCoeff());
    half.max_row_norm = std::max(half.max_row_norm, entries.rowwise().sum().maxCoeff());
    for (const float offset : tiles[tile * (1 + data.columns)].row)
      half.max_offset = std::max(half.max_offset, std::abs(offset));
  }
  if (!fits_half_range(max_entry, data.observation_tile_count)) return false;
  half.max_offset += max_slope_excess;
  const kernels::HalfScale scale(std::max(max_entry, 0x1p-30F));
  half.inverse_scale = scale.inverse;
  const auto count_panels = [](std::uint32_t tile_count) {
    return (tile_count - 1) / HalfDesign::panel_tiles + 1;
  };
  half.observation_panel_count = count_panels(data.observation_tile_count);
  half.panel_count = half.observation_panel_count + count_panels(data.get_coefficient_tile_count());
  half.chunk_count = (data.columns - 1) / HalfDesign::chunk_columns + 1;
  if (data.columns > 8 && data.columns <= HalfDesign::max_register_columns)
    half.chunk_count += half.chunk_count % 2;  // to that of the size class

  const std::size_t first_prior_tile = std::size_t{half.observation_panel_count} * HalfDesign::panel_tiles;
  std::vector<TileColumn<float>> offsets(std::size_t{half.panel_count} * HalfDesign::panel_tiles);
  for (std::size_t tile = data.observation_tile_count; tile < first_prior_tile; ++tile)
    offsets[tile].row.fill(certain_offset);
  std::vector<kernels::Fragment> leading(std::size_t{half.panel_count} * half.chunk_count * warp_size);
  std::vector<kernels::Fragment> trailing(leading.size());
  device.workers->for_each(data.get_density_tile_count(), tiles_per_task, [&](std::size_t tile) {
    const std::size_t padded =
        tile < data.observation_tile_count ? tile : first_prior_tile + tile - data.observation_tile_count;
    offsets[padded] = tiles[tile * (1 + data.columns)];
    const auto entries = view_entries(tiles, tile, data.columns);
    for (std::uint32_t j = 0; j < data.columns; ++j) {
      const std::size_t chunk =
          padded / HalfDesign::panel_tiles * half.chunk_count + j / HalfDesign::chunk_columns;
      for (std::uint32_t row = 0; row < tile_rows; ++row) {
        const std::size_t quad = 2 * (padded % HalfDesign::panel_tiles) + row % 2;
        const std::size_t index = chunk * warp_size + quad * kernels::quad_size + j % 8 / 2;
        const auto put = [&](kernels::Fragment& fragment, Eigen::half value) {
          fragment.blocks[row / 2 * 2 + j / 8 % 2] |=
              std::uint32_t{Eigen::numext::bit_cast<std::uint16_t>(value)} << (16 * (j % 2));
        };
        const float entry = entries(row, j) * scale.factor;
        const Eigen::half rounded(entry);
        put(leading[index], rounded);
        put(trailing[index], Eigen::half(entry - static_cast<float>(rounded)));
      }
    }
  });
  half.leading = add_buffer(model, device, leading);
  half.trailing = add_buffer(model, device, trailing);
  half.offsets = add_buffer(model, device, offsets);
  return true;
}

template <class Number>
DeviceModel upload_tiles(const RegressionProblem& problem, const AffineTransform& frame,
                         const Coordinates& reported, const Device& device, const Monitor& monitor) {
  const Index columns = problem.design.cols();
  RegressionData data{nullptr, nullptr,
                      static_cast<std::uint32_t>((problem.design.rows() - 1) / tile_rows + 1),
                      static_cast<std::uint32_t>(columns)};
  DeviceModel model;
  data.row_count = static_cast<std::uint32_t>(problem.design.rows());
  // The zero position follows the report tiles, so that one copy uploads both.
  const Index report_size = (1 + columns) * data.get_coefficient_tile_count();
  std::vector<TileColumn<Number>> tiles(report_size + data.get_coefficient_tile_count());
  const MatrixXd zero_position = reported.metric.whiten(MatrixXd::Zero(1, columns));
  for (Index j = 0; j < columns; ++j)
    tiles[report_size + j / tile_rows].row[j % tile_rows] = static_cast<Number>(zero_position(0, j));
  put_tiles(VectorXd::Map(reported.units.data(), columns).cwiseInverse().asDiagonal(),
            {frame.centre - VectorXd::Map(reported.offsets.data(), columns), frame.scale}, tiles.data(),
            *device.workers, monitor);
  const TileColumn<Number>* const report_tiles = add_buffer(model, device, tiles);
  data.report_tiles = report_tiles;
  data.zero_position = report_tiles + report_size;

  tiles = std::vector<TileColumn<Number>>((1 + columns) * data.get_density_tile_count());
  put_tiles(problem.prior_root, frame,
            put_tiles(problem.design, frame, tiles.data(), *device.workers, monitor), *device.workers,
            monitor);
  bool has_half_design = false;
  if constexpr (std::is_same_v<Number, float>)
    has_half_design = device.has_size_classes && add_half_design(tiles.data(), data, model, device);
  if (!has_half_design) data.tiles = add_buffer(model, device, tiles);
  model.data = std::make_shared<RegressionData>(data);
  return model;
}

// `data.tiles` is in host memory.
QuantizedDesign add_quantized_design(const RegressionData& data, DeviceModel& model, const Device& device) {
  const auto* const tiles = static_cast<const TileColumn<float>*>(data.tiles);
  constexpr std::size_t block_tiles = QuantizedDesign::block_tiles;
  const std::size_t pair_count = (data.columns + 1) / 2;
  const std::size_t quad_count = (data.columns + 3) / 4;
  std::vector<TileColumn<float>> affine(std::size_t{2} * data.get_density_tile_count());
  std::vector<TileColumn<std::uint32_t>> column_pairs(data.get_density_tile_count() * pair_count);
  std::vector<TileColumn<std::uint32_t>> row_pairs(2 * quad_count *
                                                   (data.get_density_tile_count() + block_tiles));
  device.workers->for_each(data.get_density_tile_count(), tiles_per_task, [&](std::size_t tile) {
    const auto entries = view_entries(tiles, tile, data.columns);
    const Eigen::Array4f scales =
        (entries.rowwise().norm().array() / QuantizedDesign::max_integer).max(1e-20F);
    affine[2 * tile] = tiles[tile * (1 + data.columns)];
    Eigen::Array4f::Map(affine[2 * tile + 1].row.data()) = scales;
    for (std::uint32_t j = 0; j < data.columns; ++j) {
      const Eigen::Array<std::uint16_t, 4, 1> integers =
          (entries.col(j).array() / scales).rint().cast<int>().cast<std::uint16_t>();
      for (std::uint32_t row = 0; row < tile_rows; ++row)
        column_pairs[tile * pair_count + j / 2].row[row] |= std::uint32_t{integers[row]} << (16 * (j % 2));
      const std::size_t pair =
          2 * ((tile / block_tiles * quad_count + j / 4) * block_tiles + tile % block_tiles);
      row_pairs[pair].row[j % 4] = pack_pair(integers[0], integers[1]);
      row_pairs[pair + 1].row[j % 4] = pack_pair(integers[2], integers[3]);
    }
  });
  return {add_buffer(model, device, affine), add_buffer(model, device, column_pairs),
          add_buffer(model, device, row_pairs)};
}

}  // namespace

DeviceModel upload_regression(const RegressionProblem& problem, const AffineTransform& frame,
                              const Coordinates& reported, const Device& device, Precision precision,
                              const Monitor& monitor) {
  return precision == Precision::mixed ? upload_tiles<float>(problem, frame, reported, device, monitor)
                                       : upload_tiles<double>(problem, frame, reported, device, monitor);
}

std::optional<DeviceModel> add_reduced_design(DeviceModel uploaded, Link link, const Device& device) {
  RegressionData data = *static_cast<const RegressionData*>(uploaded.data.get());
  if (device.has_size_classes) return data.half.leading != nullptr ? std::optional(uploaded) : std::nullopt;
  if (data.columns < min_quantized_column_count)
    return link == Link::logit && data.columns >= min_reduced_logit_column_count ? std::optional(uploaded)
                                                                                 : std::nullopt;
  data.quantized = add_quantized_design(data, uploaded, device);
  uploaded.data = std::make_shared<RegressionData>(data);
  return uploaded;
}

}  // namespace manychain
