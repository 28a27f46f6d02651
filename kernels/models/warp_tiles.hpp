// A regression's two matrix products on FP16 tensor cores.
#pragma once

#include "kernels/exec/tensor_cores.hpp"
#include "kernels/exec/thread_block.hpp"
#include "kernels/models/regression_data.hpp"

namespace manychain::kernels {

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): the indices are small constants

// A warp processes one panel at a time. Lane t of each quad holds tile t, for all four chains of the quad.
// The first product leaves the predictors in the registers where the second needs their derivatives, so
// neither goes through memory.
//
// If IsExact, each factor is scaled into FP16's range and split in two, and three products give nearly the
// precision of float. Tensor cores round each sum toward zero, so the small products are added first or
// separately, and long sums are accumulated outside the tensor cores. Otherwise there is one product of the
// rounded factors.
template <class Exec, bool IsExact>
class WarpTiles {
 public:
  using ThreadBlock = typename Exec::ThreadBlock;
  using Vector = typename Exec::Vector;
  using Words = typename Exec::template Array<uint32_t>;

  // As LaneTiles::short_sum_length, in panels.
  static constexpr uint32_t short_sum_length = IsExact ? 16 : 256;

  // The slot count of a partial sum.
  static MANYCHAIN_INLINE uint32_t get_padded_columns(const HalfDesign& design) {
    return Exec::extent(design.chunk_count * HalfDesign::chunk_columns);
  }

  // The slot count of `packed`.
  static MANYCHAIN_INLINE uint32_t get_packed_size(const HalfDesign& design) {
    return get_chunk_count(design) * HalfDesign::chunk_columns;
  }

  // Starts with a barrier, after which the thread block converts `position` into `packed`. The caller must
  // place another barrier before `sum`.
  MANYCHAIN_INLINE WarpTiles(const RegressionData& data, const ThreadBlock& thread_block, Vector position,
                             Words packed)
      : design_(data.half), lane_(thread_block.hardware.get_lane()) {
    packed_ = reinterpret_cast<Fragment*>(packed.address(0) - lane_) + lane_;
    thread_block.barrier();
    MANYCHAIN_UNROLL_BY(4)
    for (uint32_t j = 0; IsExact && j < data.columns; ++j)
      max_coordinate_ = fast_max(max_coordinate_, abs(position[j]));
    pack_position(thread_block, position, data.columns);
  }

  MANYCHAIN_INLINE uint32_t size() const { return design_.panel_count; }

  // As LaneTiles::sum, over panels. The log density is 0 unless Observe has the member has_log_density.
  template <bool WithGradient, class Observe>
  MANYCHAIN_INLINE float sum(const ThreadBlock& thread_block, uint32_t begin, uint32_t end, Vector gradient,
                             Observe observe) const {
    const auto& warp = thread_block.hardware;
    Pass pass = begin_pass(warp, gradient, WithGradient);
    uint32_t panel = begin + thread_block.warp_index();
    const auto observe_tile = [&](int c, Rows& rows) {
      const auto from_owner = [&](auto value) { return warp.shuffle_in_quad(value, c); };
      return observe(HalfDesign::panel_tiles * panel + lane_ % quad_size, from_owner, rows);
    };
    const auto apply_prior = [](int /*c*/, Rows& rows) { return log_prior(rows); };
    // The reduced force's loop body is too short to afford a branch, so there the prior has a separate loop.
    const uint32_t main_end = IsExact ? end : min(end, design_.observation_panel_count);
    Operands next = load_operands(min(panel, end - 1));
    MANYCHAIN_UNROLL_BY(IsExact ? 1 : 2)
    for (; panel < main_end; panel += thread_block.size()) {
      const Operands operands = prefetches ? next : load_operands(panel);
      if constexpr (prefetches) next = load_operands(min(panel + thread_block.size(), end - 1));
      add_panel<WithGradient>(warp, panel, operands, pass, [&](auto for_each_chain) {
        const bool is_observed = !IsExact || panel < design_.observation_panel_count;
        is_observed ? for_each_chain(observe_tile) : for_each_chain(apply_prior);
      });
    }
    MANYCHAIN_KEEP_LOOP
    for (; !IsExact && panel < end; panel += thread_block.size()) {
      if constexpr (!IsExact)
        add_panel<true>(warp, panel, load_operands(panel), pass,
                        [&](auto for_each_chain) { for_each_chain(apply_prior); });
    }
    if constexpr (WithGradient) store_gradient(warp, pass, gradient);
    return requires { Observe::has_log_density; } ? sum_over_quad(warp, pass.log_densities) : 0;
  }

 private:
  static constexpr uint32_t warp_size = ScalarLanes::group_width;
  static constexpr uint32_t columns_per_strip = 8;
  static constexpr bool is_unbounded = Exec::size_class == 0;
  // The number of columns that are kept in registers; any others are in the workspace.
  static constexpr uint32_t register_column_count =
      is_unbounded ? HalfDesign::max_register_columns / (IsExact ? 2 : 1) : Exec::size_class;
  static constexpr uint32_t register_chunk_count =
      (register_column_count - 1) / HalfDesign::chunk_columns + 1;
  static constexpr uint32_t strips_per_chunk = register_column_count > columns_per_strip ? 2 : 1;
  // Whether there are enough registers to hold the position throughout, and to prefetch the next panel.
  static constexpr bool holds_position = !IsExact || (!is_unbounded && register_column_count <= 32);
  static constexpr bool prefetches = holds_position;

  struct alignas(quad_size * sizeof(float)) QuadValues {
    std::array<float, quad_size> values;
  };
  using Rows = std::array<float, tile_rows>;
  // A matrix with a row for each of the 32 chains is two fragments or accumulators: of each quad's first two
  // chains, and of its last two.
  using Fragments = std::array<Fragment, 2>;
  using Accumulators = std::array<std::array<float, 4>, 2>;

  template <class T>
  struct Split {
    T leading;
    T trailing;
  };

  struct Operands {
    std::array<Fragment, register_chunk_count> leading;
    TileColumn<float> offsets;
  };

  struct Pass {
    std::array<Split<Fragments>, register_chunk_count> position;
    std::array<Accumulators, register_chunk_count * strips_per_chunk> gradient;
    QuadValues* gradient_tail;  // the later strips, as [strip][half][lane]
    std::array<float, quad_size> predictor_scales;
    std::array<float, quad_size> derivative_scales;
    std::array<float, quad_size> log_densities;
  };

  static MANYCHAIN_INLINE uint32_t get_chunk_count(const HalfDesign& design) {
    return is_unbounded ? design.chunk_count : register_chunk_count;
  }

  MANYCHAIN_INLINE HalfScale get_derivative_scale() const {
    return HalfScale(fma(design_.max_row_norm, max_coordinate_, design_.max_offset));
  }

  template <class Visit>
  MANYCHAIN_INLINE void for_each_tail_chunk(Visit visit) const {
    if constexpr (is_unbounded) {
      MANYCHAIN_KEEP_LOOP
      for (uint32_t chunk = register_chunk_count; chunk < design_.chunk_count; ++chunk) visit(chunk);
    }
  }

  // The chains of this lane's quad, in column 2 t + i of a strip.
  MANYCHAIN_INLINE QuadValues& get_quad_values(Vector vector, uint32_t strip, uint32_t i) const {
    const uint32_t quad_lane = lane_ % quad_size;
    return *reinterpret_cast<QuadValues*>(vector.address(strip * columns_per_strip + 2 * quad_lane + i) -
                                          quad_lane);
  }

  MANYCHAIN_INLINE Fragment& get_packed(uint32_t chunk, uint32_t is_trailing, uint32_t half) const {
    return packed_[std::size_t{(2 * chunk + is_trailing) * 2 + half} * warp_size];
  }

  MANYCHAIN_INLINE void pack_position(const ThreadBlock& thread_block, Vector position,
                                      uint32_t column_count) const {
    const auto& warp = thread_block.hardware;
    std::array<float, quad_size> scales{};
    if constexpr (IsExact)
      unrolled<quad_size>(
          [&](int c) { scales[c] = warp.shuffle_in_quad(HalfScale(max_coordinate_).factor, c); });
    for (const uint32_t chunk : thread_block.strided_range(get_chunk_count(design_))) {
      Split<Fragments> fragments{};
      unrolled<strips_per_chunk>([&](int r) {
        const uint32_t strip = 2 * chunk + r;
        std::array<QuadValues, 2> pair{};
        unrolled<2>([&](int i) {
          if (strip * columns_per_strip + 2 * (lane_ % quad_size) + i < column_count)
            pair[i] = get_quad_values(position, strip, i);
        });
        unrolled<quad_size>([&](int c) {
          const auto scale_to_half_range = [&](float x) {
            return IsExact ? x * scales[c] : fast_max(fast_min(x, max_half), -max_half);
          };
          const auto words = split_halves(warp, scale_to_half_range(pair[0].values[c]),
                                          scale_to_half_range(pair[1].values[c]));
          fragments.leading[c / 2].blocks[2 * r + c % 2] = words[0];
          fragments.trailing[c / 2].blocks[2 * r + c % 2] = words[1];
        });
      });
      unrolled<2>([&](int half) {
        get_packed(chunk, 0, half) = fragments.leading[half];
        if constexpr (IsExact) get_packed(chunk, 1, half) = fragments.trailing[half];
      });
    }
  }

  MANYCHAIN_INLINE Split<Fragments> load_position(uint32_t chunk) const {
    Split<Fragments> fragments{{get_packed(chunk, 0, 0), get_packed(chunk, 0, 1)}, {}};
    if constexpr (IsExact) fragments.trailing = {get_packed(chunk, 1, 0), get_packed(chunk, 1, 1)};
    return fragments;
  }

  MANYCHAIN_INLINE Fragment load_chunk(const Fragment* entries, uint32_t panel, uint32_t chunk) const {
    return load_constant(entries + lane_ +
                         (std::size_t{panel} * get_chunk_count(design_) + chunk) * warp_size);
  }

  MANYCHAIN_INLINE Operands load_operands(uint32_t panel) const {
    Operands operands;
    unrolled<register_chunk_count>(
        [&](int k) { operands.leading[k] = load_chunk(design_.leading, panel, k); });
    operands.offsets =
        load_constant(design_.offsets + lane_ % quad_size + std::size_t{panel} * HalfDesign::panel_tiles);
    return operands;
  }

  MANYCHAIN_INLINE Split<Fragment> load_trailing(Fragment leading, uint32_t panel, uint32_t chunk) const {
    return {leading, IsExact ? load_chunk(design_.trailing, panel, chunk) : Fragment{}};
  }

  MANYCHAIN_INLINE Pass begin_pass(const auto& warp, Vector gradient, bool with_gradient) const {
    Pass pass{};
    if constexpr (holds_position)
      unrolled<register_chunk_count>([&](int k) { pass.position[k] = load_position(k); });
    unrolled<quad_size>([&](int c) {
      pass.predictor_scales[c] = design_.inverse_scale;
      if constexpr (IsExact) {
        pass.predictor_scales[c] *= warp.shuffle_in_quad(HalfScale(max_coordinate_).inverse, c);
        pass.derivative_scales[c] = warp.shuffle_in_quad(get_derivative_scale().factor, c);
      }
    });
    pass.gradient_tail = reinterpret_cast<QuadValues*>(gradient.address(0) - lane_) + lane_;
    if (with_gradient) {
      for_each_tail_chunk([&](uint32_t chunk) {
        unrolled<4>([&](int i) { get_tail(pass, 2 * chunk + i / 2, i % 2) = {}; });
      });
    }
    return pass;
  }

  static MANYCHAIN_INLINE QuadValues& get_tail(const Pass& pass, uint32_t strip, uint32_t half) {
    return pass.gradient_tail[std::size_t{2 * strip + half} * warp_size];
  }

  // Adds position times rows 2 h and 2 h + 1 of each tile to products[h].
  static MANYCHAIN_INLINE void multiply_forward(const auto& warp, const Fragments& position, Fragment design,
                                                std::array<Accumulators, 2>& products) {
    unrolled<4>([&](int i) {
      const int h = i / 2;
      const auto& left = position[i % 2].blocks;
      if constexpr (strips_per_chunk == 1) {
        warp.multiply(std::array{left[0], left[1]}, design.blocks[2 * h], products[h][i % 2]);
      } else {
        warp.multiply(left, std::array{design.blocks[2 * h], design.blocks[2 * h + 1]}, products[h][i % 2]);
      }
    });
  }

  // As multiply_forward, for one exact strip. Its leading and trailing parts fit in one instruction, so two
  // instructions compute all four products.
  static MANYCHAIN_INLINE void multiply_forward_strip(const auto& warp, const Split<Fragments>& position,
                                                      const Split<Fragment>& design,
                                                      std::array<Accumulators, 2>& products) {
    unrolled<4>([&](int i) {
      const int h = i / 2;
      const auto& leading = position.leading[i % 2].blocks;
      const auto& trailing = position.trailing[i % 2].blocks;
      const std::array left{leading[0], leading[1], trailing[0], trailing[1]};
      const uint32_t low = design.trailing.blocks[2 * h];
      const uint32_t high = design.leading.blocks[2 * h];
      warp.multiply(left, std::array{low, low}, products[h][i % 2]);
      warp.multiply(left, std::array{high, high}, products[h][i % 2]);
    });
  }

  // Adds the derivatives times strip r of a chunk to `sums`.
  static MANYCHAIN_INLINE void multiply_backward(const auto& warp, const Split<Fragments>& derivatives,
                                                 const Split<Fragment>& design, int r, Accumulators& sums) {
    const auto transpose = [&](Fragment chunk) {
      return std::array{warp.transpose(chunk.blocks[r]), warp.transpose(chunk.blocks[2 + r])};
    };
    const std::array<uint32_t, 2> leading = transpose(design.leading);
    if constexpr (IsExact) {
      const std::array<uint32_t, 2> trailing = transpose(design.trailing);
      unrolled<2>([&](int half) {
        std::array<float, 4> product{};
        warp.multiply(derivatives.trailing[half].blocks, leading, product);
        warp.multiply(derivatives.leading[half].blocks, trailing, product);
        warp.multiply(derivatives.leading[half].blocks, leading, product);
        unrolled<4>([&](int i) { sums[half][i] += product[i]; });
      });
    } else {
      unrolled<2>([&](int half) { warp.multiply(derivatives.leading[half].blocks, leading, sums[half]); });
    }
  }

  // differentiate(for_each_chain) must call for_each_chain with a function of (c, rows), which acts as
  // LaneTiles' `observe` does, for chain c of the quad.
  template <bool WithGradient, class Differentiate>
  MANYCHAIN_INLINE void add_panel(const auto& warp, uint32_t panel, const Operands& operands, Pass& pass,
                                  Differentiate differentiate) const {
    constexpr bool adds_separately = IsExact && register_chunk_count > 1;
    std::array<Accumulators, 2> large{};
    std::array<Accumulators, 2> small{};
    const auto predict = [&](const Split<Fragments>& position, const Split<Fragment>& design) {
      if constexpr (IsExact && strips_per_chunk == 1) {
        multiply_forward_strip(warp, position, design, large);
      } else {
        if constexpr (IsExact) {
          multiply_forward(warp, position.trailing, design.leading, small);
          multiply_forward(warp, position.leading, design.trailing, small);
        }
        multiply_forward(warp, position.leading, design.leading, large);
      }
    };
    const auto load_tail = [&](uint32_t chunk) {
      return load_trailing(load_chunk(design_.leading, panel, chunk), panel, chunk);
    };
    std::array<Split<Fragment>, register_chunk_count> design;
    unrolled<register_chunk_count>([&](int k) { design[k] = load_trailing(operands.leading[k], panel, k); });
    unrolled<register_chunk_count>(
        [&](int k) { predict(holds_position ? pass.position[k] : load_position(k), design[k]); });
    for_each_tail_chunk([&](uint32_t chunk) { predict(load_position(chunk), load_tail(chunk)); });

    std::array<Rows, quad_size> quad_rows;
    unrolled<quad_size * tile_rows>([&](int index) {
      const int c = index / int{tile_rows};
      const int r = index % int{tile_rows};
      const int i = 2 * (c % 2) + r % 2;
      const float product =
          adds_separately ? large[r / 2][c / 2][i] + small[r / 2][c / 2][i] : large[r / 2][c / 2][i];
      quad_rows[c][r] = fma(product, pass.predictor_scales[c], operands.offsets.row[r]);
    });
    differentiate([&](auto observe) {
      unrolled<quad_size>([&](int c) { pass.log_densities[c] += observe(c, quad_rows[c]); });
    });

    Split<Fragments> derivatives{};
    unrolled<quad_size>([&](int c) {
      Rows rows = quad_rows[c];
      if constexpr (IsExact)
        rows =
            transform_array(rows, [&](float derivative) { return derivative * pass.derivative_scales[c]; });
      unrolled<WithGradient ? 2 : 0>([&](int h) {
        const auto words = split_halves(warp, rows[2 * h], rows[2 * h + 1]);
        derivatives.leading[c / 2].blocks[2 * h + c % 2] = words[0];
        derivatives.trailing[c / 2].blocks[2 * h + c % 2] = words[1];
      });
    });
    if constexpr (!WithGradient) return;

    unrolled<register_chunk_count * strips_per_chunk>([&](int strip) {
      multiply_backward(warp, derivatives, design[strip / 2], strip % 2, pass.gradient[strip]);
    });
    for_each_tail_chunk([&](uint32_t chunk) {
      const Split<Fragment> tail = load_tail(chunk);
      unrolled<2>([&](int r) {
        Accumulators sums = load_tail_sums(pass, 2 * chunk + r);
        multiply_backward(warp, derivatives, tail, r, sums);
        unrolled<2>([&](int half) { get_tail(pass, 2 * chunk + r, half) = {sums[half]}; });
      });
    });
  }

  static MANYCHAIN_INLINE Accumulators load_tail_sums(const Pass& pass, uint32_t strip) {
    return {QuadValues(get_tail(pass, strip, 0)).values, QuadValues(get_tail(pass, strip, 1)).values};
  }

  MANYCHAIN_INLINE void store_gradient(const auto& warp, const Pass& pass, Vector gradient) const {
    std::array<float, quad_size> scales;
    unrolled<quad_size>([&](int c) {
      scales[c] = design_.inverse_scale;
      if constexpr (IsExact) scales[c] *= warp.shuffle_in_quad(get_derivative_scale().inverse, c);
    });
    const auto store = [&](uint32_t strip, const Accumulators& sums) {
      unrolled<2>([&](int i) {
        QuadValues column;
        unrolled<quad_size>([&](int c) { column.values[c] = sums[c / 2][2 * (c % 2) + i] * scales[c]; });
        get_quad_values(gradient, strip, i) = column;
      });
    };
    unrolled<register_chunk_count * strips_per_chunk>([&](int strip) { store(strip, pass.gradient[strip]); });
    for_each_tail_chunk([&](uint32_t chunk) {
      const std::array sums{load_tail_sums(pass, 2 * chunk), load_tail_sums(pass, 2 * chunk + 1)};
      warp.wait_for_warp();  // the two layouts share the memory
      unrolled<2>([&](int r) { store(2 * chunk + r, sums[r]); });
    });
  }

  // Sums terms[c] over the lanes of the quad, in lane order, and returns the sum to lane c, which owns chain
  // c. All lanes of the warp must call it. It uses only shuffles.
  MANYCHAIN_INLINE float sum_over_quad(const auto& warp, const std::array<float, quad_size>& terms) const {
    float result = 0;
    unrolled<quad_size>([&](int c) {
      float total = 0;
      unrolled<quad_size>([&](int quad_lane) { total += warp.shuffle_in_quad(terms[c], quad_lane); });
      result = select(lane_ % quad_size == static_cast<uint32_t>(c), total, result);
    });
    return result;
  }

  HalfDesign design_;
  uint32_t lane_;
  Fragment* packed_;  // [chunk][leading, trailing][half][lane]
  float max_coordinate_ = 1;
};

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)

}  // namespace manychain::kernels
