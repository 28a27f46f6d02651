// A zero-inflated Poisson table. A position is every row's alpha, then every column's beta, then its pi.
#pragma once

#include "kernels/models/count_table_data.hpp"
#include "kernels/random/step_random.hpp"

namespace manychain::kernels {

// Holds a bit for each cell, which is set if its zero is structural: from the point mass, not the Poisson.
template <class Execution>
class CountTable {
 public:
  using Exec = Execution;
  using Data = CountTableData;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using Vector = typename Exec::Vector;

  MANYCHAIN_INLINE CountTable(const Data& data, const typename Exec::ThreadBlock& thread_block,
                              typename Exec::Workspace& workspace)
      : data_(data),
        thread_block_(thread_block),
        words_per_column_((data.row_count + 31) / 32),
        structural_(
            workspace.template allocate<uint32_t>(std::size_t{words_per_column_} * data.column_count)) {}

  static uint32_t get_parallel_work(const Data& data) { return min(data.row_count, data.column_count); }

  // A model on the same indicators, whose Poisson terms are raised to `power`. That multiplies the counts and
  // the exposures by it.
  MANYCHAIN_INLINE CountTable temper(double power) const {
    CountTable tempered = *this;
    tempered.power_ = power;
    return tempered;
  }

  MANYCHAIN_INLINE double get_power() const { return power_; }
  MANYCHAIN_INLINE uint32_t get_row_count() const { return data_.row_count; }
  MANYCHAIN_INLINE uint32_t get_column_count() const { return data_.column_count; }
  MANYCHAIN_INLINE uint32_t dimension() const { return data_.row_count + 2 * data_.column_count; }
  MANYCHAIN_INLINE double get_row_total(uint32_t row) const { return power_ * data_.totals[row]; }
  MANYCHAIN_INLINE double get_column_total(uint32_t column) const {
    return power_ * data_.totals[data_.row_count + column];
  }

  // The column's total minus its number of non-zero cells.
  MANYCHAIN_INLINE double get_excess_count(uint32_t column) const {
    return get_column_total(column) - count_nonzero_cells(column);
  }

  // With the structural-zero indicators marginalized out, returns the log ratio of the probabilities of the
  // column's zeros at two values of (beta, pi), and the sum of alpha over those zeros.
  MANYCHAIN_INLINE std::array<DoubleVec, 2> compute_zero_log_ratio(uint32_t column, Vector alpha,
                                                                   std::array<RealVec, 2> beta,
                                                                   std::array<RealVec, 2> pi) const {
    const uint32_t end = data_.zero_offsets[column + 1];
    std::array<DoubleVec, 2> totals{DoubleVec(0), DoubleVec(0)};
    for (uint32_t first = data_.zero_offsets[column]; first < end; first += 4) {
      std::array<RealVec, 2> probabilities{RealVec(1), RealVec(1)};
      RealVec exposure(0);
      MANYCHAIN_UNROLL
      for (uint32_t i = 0; i < 4; ++i) {
        if (first + i >= end) break;
        const RealVec row_alpha = alpha[data_.zero_rows[first + i]];
        exposure = exposure + row_alpha;
        probabilities = {probabilities[0] * compute_zero_probability(row_alpha, beta[0], pi[0]),
                         probabilities[1] * compute_zero_probability(row_alpha, beta[1], pi[1])};
      }
      totals = {totals[0] + convert<double>(log(divide(probabilities[0], probabilities[1]))),
                totals[1] + convert<double>(exposure)};
    }
    return totals;
  }

  // Draws the column's structural-zero indicators, and returns the number that are set.
  MANYCHAIN_INLINE RealVec draw_structural_zeros(uint32_t column, Vector alpha, RealVec beta, RealVec pi,
                                                 const StepRandom<UInt32Vec>& random) const {
    const auto bits = structural_.from(column * words_per_column_);
    for (uint32_t word = 0; word < words_per_column_; ++word) bits.set(word, UInt32Vec(0));
    const uint32_t end = data_.zero_offsets[column + 1];
    RealVec count(0);
    for (uint32_t first = data_.zero_offsets[column]; first < end; first += 4) {
      const auto u = random.template uniforms<Scalar>(first_model_quad + first / 4 + column);
      MANYCHAIN_UNROLL
      for (uint32_t i = 0; i < 4; ++i) {
        if (first + i >= end) break;
        const uint32_t row = data_.zero_rows[first + i];
        const RealVec bit =
            select(u[i] * compute_zero_probability(alpha[row], beta, pi) < pi, RealVec(1), RealVec(0));
        count = count + bit;
        bits.add(row / 32, convert<uint32_t>(bit) << static_cast<int>(row % 32));
      }
    }
    return count;
  }

  // The sum of alpha over the column's Poisson cells.
  MANYCHAIN_INLINE RealVec compute_column_exposure(uint32_t column, Vector alpha) const {
    return compute_exposure(data_.row_count, alpha, [&](uint32_t row) { return is_poisson(row, column); });
  }

  MANYCHAIN_INLINE RealVec compute_row_exposure(uint32_t row, Vector beta) const {
    return compute_exposure(data_.column_count, beta,
                            [&](uint32_t column) { return is_poisson(row, column); });
  }

  // Returns the sums of alpha and of beta, as ThreadBlock::sum does. Every warp must call it.
  MANYCHAIN_INLINE std::array<DoubleVec, 2> compute_sums(Vector position) const {
    return {sum_over_warps(position, data_.row_count),
            sum_over_warps(position.from(data_.row_count), data_.column_count)};
  }

  // The log of the Poisson terms under the indicators, less the counts' log factorials. Every warp must call
  // it, and it starts and ends with a barrier.
  MANYCHAIN_HOT_LOOP DoubleVec compute_potential(Vector position) const {
    DoubleVec potential(0);
    thread_block_.barrier();
    for (const uint32_t k : thread_block_.strided_range(data_.row_count + data_.column_count)) {
      const DoubleVec rate = convert<double>(position[k]);
      if (data_.totals[k] > 0) potential = fma(DoubleVec(data_.totals[k]), log(rate), potential);
      if (k >= data_.row_count)
        potential =
            potential - rate * convert<double>(compute_column_exposure(k - data_.row_count, position));
    }
    return thread_block_.sum(potential);
  }

  // At the power 0, a column's pi is Beta(1, 1 + its number of non-zero cells). It starts with a barrier.
  MANYCHAIN_HOT_LOOP void draw_reference_probabilities(Vector position,
                                                       const StepRandom<UInt32Vec>& random) const {
    thread_block_.barrier();
    for (const uint32_t j : thread_block_.strided_range(data_.column_count)) {
      const DoubleVec u = random.template uniforms<double>(j)[0];
      position.set(
          data_.row_count + data_.column_count + j,
          convert<Scalar>(DoubleVec(1) - exp(log(u) * DoubleVec(1 / (1.0 + count_nonzero_cells(j))))));
    }
  }

  // Records the position, then the sums of alpha and of beta.
  template <class Record>
  MANYCHAIN_INLINE void report(Vector position, Record record) const {
    thread_block_.barrier();
    for (const uint32_t j : thread_block_.strided_range(dimension())) record(j, position[j]);
    const std::array<DoubleVec, 2> totals = compute_sums(position);
    if (!thread_block_.is_first_warp()) return;
    record(dimension(), convert<Scalar>(totals[0]));
    record(dimension() + 1, convert<Scalar>(totals[1]));
  }

 private:
  MANYCHAIN_INLINE uint32_t count_nonzero_cells(uint32_t column) const {
    return data_.row_count - (data_.zero_offsets[column + 1] - data_.zero_offsets[column]);
  }

  MANYCHAIN_INLINE RealVec compute_zero_probability(RealVec alpha, RealVec beta, RealVec pi) const {
    return fma(RealVec(1) - pi, power_of_two(alpha * (beta * RealVec(-power_ * std::numbers::log2e))), pi);
  }

  MANYCHAIN_INLINE RealVec is_poisson(uint32_t row, uint32_t column) const {
    const UInt32Vec word = structural_[column * words_per_column_ + row / 32];
    return convert<Scalar>(min(word & UInt32Vec(1U << row % 32), UInt32Vec(1)) ^ UInt32Vec(1));
  }

  template <class Indicator>
  MANYCHAIN_INLINE RealVec compute_exposure(uint32_t size, Vector rates, Indicator indicator) const {
    RealVec sum(0);
    for (uint32_t k = 0; k < size; ++k) sum = fma(indicator(k), rates[k], sum);
    return RealVec(power_) * sum;
  }

  MANYCHAIN_INLINE DoubleVec sum_over_warps(Vector values, uint32_t size) const {
    DoubleVec sum(0);
    for (const uint32_t k : thread_block_.strided_range(size)) sum = sum + convert<double>(values[k]);
    return thread_block_.sum(sum);
  }

  Data data_;
  typename Exec::ThreadBlock thread_block_;
  uint32_t words_per_column_;
  typename Exec::template Array<uint32_t> structural_;
  double power_ = 1;
};

}  // namespace manychain::kernels
