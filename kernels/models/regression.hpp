// Binary regression with a normal prior, in whitened coordinates.
#pragma once

#include "kernels/math/links.hpp"
#include "kernels/models/partitioned_sweep.hpp"
#include "kernels/models/quantized_tiles.hpp"
#include "kernels/models/split_sweep.hpp"
#include "kernels/models/warp_tiles.hpp"
#include "kernels/random/step_random.hpp"

namespace manychain::kernels {

// Every function that takes a position starts and ends with a barrier, so all warps must call it.
// Coordinate j of an output vector is written by its owner.
template <class Execution, class Link>
class Regression {
 public:
  using Exec = Execution;
  using Data = RegressionData;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Vector = typename Exec::Vector;

  MANYCHAIN_INLINE Regression(const Data& data, const typename Exec::ThreadBlock& thread_block,
                              typename Exec::Workspace& workspace)
      : data_(data),
        thread_block_(thread_block),
        tile_sweep_{
            data.columns, get_padded_columns(data), thread_block,
            workspace.template allocate<Scalar>(std::size_t{thread_block.size()} * get_padded_columns(data)),
            workspace.template allocate<double>(data.columns)},
        packed_(workspace.template allocate<uint32_t>(get_packed_size(data))),
        partitioned_sweep_(data, thread_block, workspace) {}

  // The units of work in one evaluation that a block's warps can divide.
  static uint32_t get_parallel_work(const Data& data) {
    return uses_tensor_cores ? data.half.panel_count : data.get_density_tile_count();
  }

  static MANYCHAIN_INLINE SplitRequirements get_split_requirements(const Data& data) {
    return SplitSweep<Exec>::get_requirements(data);
  }

  MANYCHAIN_INLINE uint32_t dimension() const { return data_.columns; }

  MANYCHAIN_INLINE DoubleVec log_density(Vector position) const {
    return thread_block_.sum(sweep<false>(position, {}, LogLikelihood()));
  }

  MANYCHAIN_INLINE DoubleVec log_density_and_gradient(Vector position, Vector gradient) const {
    return thread_block_.sum(sweep<true>(position, gradient, LogLikelihood()));
  }

  MANYCHAIN_INLINE void gradient(Vector position, Vector gradient) const {
    sweep<true>(position, gradient, [](uint32_t /*tile*/, auto /*from_owner*/, Rows& rows) {
      evaluate_link_rows<Link>(rows);
      return RealVec(0);
    });
  }

  // The gradient to about 3 digits, as a deterministic function of the position.
  MANYCHAIN_INLINE void compute_reduced_force(Vector position, Vector force) const
    requires is_single<RealVec>
  {
    const auto observe = [](uint32_t /*tile*/, auto /*from_owner*/, Rows& rows) {
      approximate_derivatives<Link>(rows);
      return RealVec(0);
    };
    if constexpr (uses_tensor_cores) {
      partitioned_sweep_.template sum<true>(
          tile_sweep_, WarpTiles<Exec, false>(data_, thread_block_, position, packed_), force, observe);
    } else if constexpr (is_simd) {
      if (data_.quantized.affine != nullptr && !partitioned_sweep_.is_folded()) {
        partitioned_sweep_.template sum<true>(tile_sweep_, QuantizedTiles<Exec>(data_, position, packed_),
                                              force, observe);
      } else {
        sweep<true>(position, force, observe);
      }
    } else {
      gradient(position, force);
    }
  }

  // Draws every latent z, and gives the gradient of the log density of the position given z.
  MANYCHAIN_INLINE void gradient_given_latents(Vector position, StepRandom<typename Exec::UInt32Vec> random,
                                               Vector gradient) const
    requires std::same_as<Link, ProbitLink>
  {
    sweep<true>(position, gradient, LatentResiduals{get_latent_random(random)});
  }

  // The same, and returns that log density: minus half the sum of the squared residuals of the latents and of
  // the prior's rows.
  MANYCHAIN_INLINE DoubleVec log_density_and_gradient_given_latents(
      Vector position, StepRandom<typename Exec::UInt32Vec> random, Vector gradient) const
    requires std::same_as<Link, ProbitLink>
  {
    return thread_block_.sum(
        sweep<true>(position, gradient, LatentLogDensity{{get_latent_random(random)}, *this}));
  }

  MANYCHAIN_INLINE uint32_t get_latent_count() const { return data_.row_count; }

  // Coordinate j of the position at which every coefficient is 0, which is the prior's mean.
  MANYCHAIN_INLINE RealVec get_zero_coordinate(uint32_t j) const {
    return RealVec(
        static_cast<const TileColumn<Scalar>*>(data_.zero_position)[j / tile_rows].row[j % tile_rows]);
  }

  // Calls record(quantity, value) for this warp's part of the coefficients.
  template <class Record>
  MANYCHAIN_INLINE void report(Vector position, Record record) const {
    thread_block_.barrier();
    const LaneTiles<Exec> tiles(data_, data_.report_tiles, position);
    for (const uint32_t tile : thread_block_.strided_range(data_.get_coefficient_tile_count())) {
      const Rows rows = tiles.predict(tile);
      MANYCHAIN_UNROLL
      for (uint32_t r = 0; r < tile_rows; ++r) {
        if (tile * tile_rows + r < data_.columns) record(tile * tile_rows + r, rows[r]);
      }
    }
    thread_block_.barrier();
  }

 private:
  using Rows = typename LaneTiles<Exec>::Rows;

  static constexpr bool uses_tensor_cores = Exec::is_specialized;
  static constexpr bool is_simd = Exec::Lanes::per_thread > 1;

  static MANYCHAIN_INLINE uint32_t get_padded_columns(const Data& data) {
    if constexpr (uses_tensor_cores) {
      return WarpTiles<Exec, true>::get_padded_columns(data.half);
    } else {
      return data.columns;
    }
  }

  static MANYCHAIN_INLINE uint32_t get_packed_size(const Data& data) {
    if constexpr (uses_tensor_cores) {
      return WarpTiles<Exec, true>::get_packed_size(data.half);
    } else {
      return is_simd ? QuantizedTiles<Exec>::get_packed_size(data.columns) : 0;
    }
  }

  struct LogLikelihood {
    static constexpr bool has_log_density = true;

    MANYCHAIN_INLINE RealVec operator()(uint32_t /*tile*/, auto /*from_owner*/, Rows& rows) const {
      return evaluate_link_rows<Link>(rows);
    }
  };

  // Turns a tile's predictors into the residuals of fresh latents.
  struct LatentResiduals {
    StepRandom<typename Exec::UInt32Vec> random;

    MANYCHAIN_INLINE RealVec operator()(uint32_t tile, auto from_owner, Rows& rows) const {
      auto row_random = random;
      row_random.chain = from_owner(random.chain);
      rows = sample_truncated_normals(transform_array(rows, [](RealVec row) { return -row; }),
                                      row_random.template uniforms<Scalar>(first_model_quad + tile));
      return RealVec(0);
    }
  };

  struct LatentLogDensity {
    static constexpr bool has_log_density = true;
    LatentResiduals draw_residuals;
    const Regression& model;

    MANYCHAIN_INLINE RealVec operator()(uint32_t tile, auto from_owner, Rows& rows) const {
      draw_residuals(tile, from_owner, rows);
      RealVec squares(0);
      unrolled<tile_rows>([&](int r) {
        const auto remaining_row_count =
            typename Exec::UInt32Vec(model.data_.row_count) - model.partitioned_sweep_.get_row_index(tile, r);
        const RealVec residual =
            select(convert<Scalar>(remaining_row_count) > RealVec(0), rows[r], RealVec(0));
        squares = fma(residual, residual, squares);
      });
      return RealVec(-0.5) * squares;
    }
  };

  MANYCHAIN_INLINE auto get_latent_random(StepRandom<typename Exec::UInt32Vec> random) const {
    // No other chain exists, so each lane can have the words of the chain with its number.
    if (partitioned_sweep_.is_folded()) random.chain = Exec::Lanes::iota_from(0);
    return random;
  }

  template <bool WithGradient, class Observe>
  MANYCHAIN_INLINE DoubleVec sweep(Vector position, Vector gradient, Observe observe) const {
    if constexpr (uses_tensor_cores) {
      const WarpTiles<Exec, true> tiles(data_, thread_block_, position, packed_);
      return partitioned_sweep_.template sum<WithGradient>(tile_sweep_, tiles, gradient, observe);
    } else {
      const LaneTiles<Exec> tiles(data_, data_.tiles, position);
      return partitioned_sweep_.template sum<WithGradient>(tile_sweep_, tiles, gradient, observe);
    }
  }

  Data data_;
  typename Exec::ThreadBlock thread_block_;
  TileSweep<Exec> tile_sweep_;
  typename Exec::template Array<uint32_t> packed_;  // the position in 16-bit numbers
  std::conditional_t<is_simd, PartitionedSweep<Exec>, SplitSweep<Exec>> partitioned_sweep_;
};

template <class Exec>
using Probit = Regression<Exec, ProbitLink>;

template <class Exec>
using Logit = Regression<Exec, LogitLink>;

}  // namespace manychain::kernels
