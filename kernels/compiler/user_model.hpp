// A user's model, as a model for the kernels: in whitened coordinates, with a gradient.
#pragma once

#include "kernels/compiler/passes.hpp"
#include "kernels/compiler/user_source.hpp"
#include "kernels/launch/module.hpp"

namespace manychain::kernels {

// Every function that takes a position starts with a barrier and has one after reading it, so all warps
// must call it. They divide the passes of the gradient.
template <class Execution>
class UserModel {
 public:
  using Exec = Execution;
  using Data = UserModelData;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Vector = typename Exec::Vector;

  static constexpr bool may_have_several_modes = true;

  // Each precision takes as long to compile as the other, and mixed is seldom asked for.
  static constexpr bool is_double_only = MANYCHAIN_USER_DOUBLE_ONLY;
#if defined(MANYCHAIN_USER_SAMPLER_SET)
  static constexpr auto compiled_set = static_cast<SamplerSet>(MANYCHAIN_USER_SAMPLER_SET);
#endif

  MANYCHAIN_INLINE UserModel(const Data& data, const typename Exec::ThreadBlock& thread_block,
                             typename Exec::Workspace& workspace)
      : data_(data),
        thread_block_(thread_block),
        coordinates_(workspace.template allocate<Scalar>(data.dimension)),
        derivatives_(workspace.template allocate<Scalar>(data.dimension)),
        projections_(workspace.template allocate<Scalar>(data.rank)),
        scratch_(workspace.template allocate<Scalar>(
            max(data.quantities, HandPass::tape_slots_per_value * data.parameter_value_count))),
        arenas_(
            workspace.template allocate<Scalar>(std::size_t{thread_block.size()} * get_arena_slot_count())) {}

  static uint32_t get_parallel_work(const Data& data) { return data.uses_hand_gradient ? 1 : passes(data); }

  MANYCHAIN_INLINE uint32_t dimension() const { return data_.dimension; }

  MANYCHAIN_INLINE DoubleVec log_density(Vector position) const {
    unwhiten(position);
    return thread_block_.sum(thread_block_.is_first_warp() ? run_value_pass() : DoubleVec(0));
  }

  MANYCHAIN_INLINE DoubleVec log_density_and_gradient(Vector position, Vector gradient) const {
    return differentiate(position, gradient, true);
  }

  MANYCHAIN_INLINE void gradient(Vector position, Vector gradient) const {
    differentiate(position, gradient, false);
  }

  template <class Record>
  MANYCHAIN_INLINE void report(Vector position, Record record) const {
    unwhiten(position);
    if (thread_block_.is_first_warp()) run_report_pass();
    thread_block_.barrier();
    for (const uint32_t q : thread_block_.strided_range(data_.quantities))
      record(q,
             (scratch_[q] - RealVec(data_.transforms[q].offset)) * RealVec(data_.transforms[q].inverse_unit));
  }

 private:
  using HandPass = own::HandGradientPass<Exec>;

  // For a last pass that has no more to do. On a GPU the other passes run beside it, and would be waited for.
  static constexpr bool has_short_pass = Exec::Lanes::per_thread > 1;
  static constexpr int short_pass_derivative_count = has_short_pass ? 3 : derivatives_per_pass;

  static MANYCHAIN_INLINE uint32_t passes(const Data& data) {
    return (data.dimension + derivatives_per_pass - 1) / derivatives_per_pass;
  }
  MANYCHAIN_INLINE uint32_t get_arena_slot_count() const {
    return data_.arena_size * (derivatives_per_pass + 1);
  }

  MANYCHAIN_INLINE own::PassInput<Exec> input() const {
    return {data_.numbers, data_.directory, coordinates_,
            arenas_.from(thread_block_.warp_index() * get_arena_slot_count())};
  }

  MANYCHAIN_INLINE RealVec scale(uint32_t row, uint32_t column) const {
    return RealVec(data_.scale[data_.is_diagonal ? row : row * data_.dimension + column]);
  }

  // Every warp must be able to read all of `vector`. It ends with a barrier.
  MANYCHAIN_INLINE void project_on_basis(Vector vector) const {
    for (const uint32_t k : thread_block_.strided_range(data_.rank)) {
      RealVec sum(0);
      for (uint32_t j = 0; j < data_.dimension; ++j)
        sum = fma(RealVec(data_.basis[k * data_.dimension + j]), vector[j], sum);
      projections_.set(k, sum * RealVec(data_.basis_excesses[k]));
    }
    thread_block_.barrier();
  }

  // Entry j of the low-rank factor times the vector that was last projected.
  MANYCHAIN_INLINE RealVec apply_low_rank(Vector vector, uint32_t j) const {
    RealVec sum = vector[j];
    for (uint32_t k = 0; k < data_.rank; ++k)
      sum = fma(RealVec(data_.basis[k * data_.dimension + j]), projections_[k], sum);
    return sum;
  }

  MANYCHAIN_HOT_LOOP void unwhiten(Vector position) const {
    thread_block_.barrier();
    if (data_.rank > 0) project_on_basis(position);
    for (const uint32_t i : thread_block_.strided_range(data_.dimension)) {
      RealVec sum = scale(i, i) * apply_low_rank(position, i);
      for (uint32_t j = i + 1; j < data_.dimension && !data_.is_diagonal; ++j)
        sum = fma(scale(i, j), position[j], sum);
      coordinates_.set(i, sum + RealVec(data_.centre[i]));
    }
    thread_block_.barrier();
  }

  MANYCHAIN_HOT_LOOP DoubleVec differentiate(Vector position, Vector gradient, bool needs_value) const {
    unwhiten(position);
    DoubleVec value(0);
    if (own::HasHandGradient<HandPass> && data_.uses_hand_gradient) {
      if (thread_block_.is_first_warp()) run_hand_gradient_pass();
      if (thread_block_.is_first_warp() && needs_value) value = run_value_pass();
    } else {
      for (const uint32_t pass : thread_block_.strided_range(passes(data_))) {
        const uint32_t first = pass * derivatives_per_pass;
        if (has_short_pass && data_.dimension - first <= short_pass_derivative_count) {
          value = run_derivative_pass<short_pass_derivative_count, true>(first);
        } else if (needs_value && pass < thread_block_.size()) {
          value = run_derivative_pass<derivatives_per_pass, true>(first);
        } else {
          run_derivative_pass<derivatives_per_pass, false>(first);
        }
      }
    }
    value = thread_block_.sum(thread_block_.is_first_warp() ? value : DoubleVec(0));
    for (const uint32_t j : thread_block_.strided_range(data_.dimension)) {
      RealVec sum(0);
      for (uint32_t i = data_.is_diagonal ? j : 0; i <= j; ++i) sum = fma(scale(i, j), derivatives_[i], sum);
      gradient.set(j, sum);
    }
    if (data_.rank == 0) return value;
    thread_block_.barrier();
    project_on_basis(gradient);
    for (const uint32_t j : thread_block_.strided_range(data_.dimension))
      gradient.set(j, apply_low_rank(gradient, j));
    return value;
  }

  MANYCHAIN_CALLED DoubleVec run_value_pass() const {
    own::DensityPass<Exec, 0> pass(input());
    own::run_log_density(pass);
    return pass.total;
  }

  // Without the value, the compiler drops what only the value needs, which is most of the logarithms.
  template <int DerivativeCount, bool WithValue>
  MANYCHAIN_CALLED DoubleVec run_derivative_pass(uint32_t first) const {
    own::DensityPass<Exec, DerivativeCount> pass(input(), static_cast<int>(first));
    own::run_log_density(pass);
    unrolled<DerivativeCount>([&](int k) {
      if (first + k < data_.dimension) derivatives_.set(first + k, pass.sum.parts[k + 1]);
    });
    return WithValue ? pass.total : DoubleVec(0);
  }

  MANYCHAIN_CALLED void run_hand_gradient_pass() const {
    HandPass pass(input(), scratch_);
    own::run_gradient(pass);
    pass.backpropagate(data_, derivatives_);
  }

  MANYCHAIN_CALLED void run_report_pass() const {
    own::ReportPass<Exec> pass(input(), scratch_, static_cast<int>(data_.parameter_value_count));
    own::run_log_density(pass);
  }

  Data data_;
  typename Exec::ThreadBlock thread_block_;
  Vector coordinates_;
  Vector derivatives_;
  Vector projections_;
  Vector scratch_;  // the reported values, or what a hand-written gradient keeps
  Vector arenas_;
};

}  // namespace manychain::kernels
