// The passes that run a user model's function: for the density and its gradient, and for the reported values.
#pragma once

#include "kernels/compiler/declarations.hpp"

namespace manychain::own {

template <class T>
struct DataArray {
  const double* values;
  int count;
  int column_count;

  MANYCHAIN_INLINE int size() const { return count; }
  MANYCHAIN_INLINE T operator[](int i) const { return static_cast<T>(values[i]); }
  MANYCHAIN_INLINE T operator()(int row, int column) const { return (*this)[row * column_count + column]; }
};

template <class Exec, int DerivativeCount>
struct RealArray {
  using Real = Dual<typename Exec::RealVec, DerivativeCount>;

  typename Exec::Vector slots;
  int count;
  int first_parameter_index = -1;

  MANYCHAIN_INLINE int size() const { return count; }

  MANYCHAIN_INLINE Real operator[](int i) const {
    Real entry;
    unrolled<DerivativeCount + 1>([&](int k) { entry.parts[k] = slots[i * (DerivativeCount + 1) + k]; });
    entry.parameter_index = first_parameter_index + i;
    return entry;
  }

  MANYCHAIN_INLINE void set(int i, const Real& entry) const {
    unrolled<DerivativeCount + 1>([&](int k) { slots.set(i * (DerivativeCount + 1) + k, entry.parts[k]); });
  }
};

template <class Exec>
struct PassInput {
  const double* numbers;
  kernels::Directory directory;
  typename Exec::Vector coordinates;
  typename Exec::Vector arena;
};

// The base of the passes, whose callbacks do nothing. Derivatives are with respect to the DerivativeCount
// coordinates that start at `first_coordinate`.
template <class Pass, class Exec, int DerivativeCount>
class KernelPass : public Declarations<Pass, Dual<typename Exec::RealVec, DerivativeCount>> {
 public:
  using Real = Dual<typename Exec::RealVec, DerivativeCount>;

  MANYCHAIN_INLINE explicit KernelPass(const PassInput<Exec>& input, int first_coordinate = 0)
      : input_(input), first_coordinate_(first_coordinate) {}

  MANYCHAIN_INLINE double real(const char* name) { return *find_data(EntryKind::reals, name); }
  MANYCHAIN_INLINE int integer(const char* name) {
    return static_cast<int>(*find_data(EntryKind::integers, name));
  }
  MANYCHAIN_INLINE DataArray<double> reals(const char* name, int size) {
    return {find_data(EntryKind::reals, name), size, 1};
  }
  MANYCHAIN_INLINE DataArray<double> reals(const char* name, int row_count, int column_count) {
    return {find_data(EntryKind::reals, name), row_count * column_count, column_count};
  }
  MANYCHAIN_INLINE DataArray<int> integers(const char* name, int size) {
    return {find_data(EntryKind::integers, name), size, 1};
  }
  MANYCHAIN_INLINE DataArray<int> indices(const char* name, int size, int /*count*/) {
    return {find_data(EntryKind::indices, name), size, 1};
  }

  MANYCHAIN_INLINE RealArray<Exec, DerivativeCount> array(int size) {
    const RealArray<Exec, DerivativeCount> allocated{input_.arena, size};
    input_.arena = input_.arena.from(size * (DerivativeCount + 1));
    return allocated;
  }

  MANYCHAIN_INLINE void add(const Real& /*term*/) {}
  MANYCHAIN_INLINE void report(const char* /*name*/, const Real& /*value*/) {}
  MANYCHAIN_INLINE void report(const char* /*name*/, int /*index*/, const Real& /*value*/) {}

  MANYCHAIN_INLINE int declare(const char* name, kernels::Constraint /*kind*/, int /*size*/,
                               bool /*is_scalar*/) {
    const kernels::DirectoryEntry& entry = input_.directory.find(EntryKind::parameter, name);
    next_coordinate_ = static_cast<int>(entry.first);
    return static_cast<int>(entry.first_parameter_index);
  }
  MANYCHAIN_INLINE void on_parameter_value(const Real& /*value*/, const Real& /*value_derivative*/,
                                           const Real& /*log_jacobian_derivative*/) {}

  MANYCHAIN_INLINE Real next_coordinate() {
    Real coordinate = Real::from_value(input_.coordinates[next_coordinate_]);
    unrolled<DerivativeCount>([&](int k) {
      coordinate.parts[k + 1] = typename Exec::RealVec(next_coordinate_ == first_coordinate_ + k ? 1 : 0);
    });
    ++next_coordinate_;
    return coordinate;
  }

 private:
  using EntryKind = kernels::EntryKind;

  MANYCHAIN_INLINE const double* find_data(EntryKind kind, const char* name) const {
    return input_.numbers + input_.directory.find(kind, name).first;
  }

  PassInput<Exec> input_;
  int first_coordinate_;
  int next_coordinate_ = 0;
};

template <class Exec, int DerivativeCount>
class DensityPass : public KernelPass<DensityPass<Exec, DerivativeCount>, Exec, DerivativeCount> {
 public:
  using Base = KernelPass<DensityPass, Exec, DerivativeCount>;
  using Base::Base;

  typename Exec::DoubleVec total{0};
  typename Base::Real sum = 0;  // only its derivatives are used

  MANYCHAIN_INLINE void add(const typename Base::Real& term) {
    total = total + kernels::convert<double>(term.parts[0]);
    sum += term;
  }
};

// Writes the parameters' values to `values`, followed by those that the model reports.
template <class Exec>
class ReportPass : public KernelPass<ReportPass<Exec>, Exec, 0> {
 public:
  using Real = Dual<typename Exec::RealVec, 0>;

  MANYCHAIN_INLINE ReportPass(const PassInput<Exec>& input, typename Exec::Vector values,
                              int parameter_value_count)
      : KernelPass<ReportPass, Exec, 0>(input), values_(values), next_index_(parameter_value_count) {}

  MANYCHAIN_INLINE void on_parameter_value(const Real& value, const Real& /*value_derivative*/,
                                           const Real& /*log_jacobian_derivative*/) {
    values_.set(value.parameter_index, value.parts[0]);
  }
  MANYCHAIN_INLINE void report(const char* /*name*/, const Real& value) {
    values_.set(next_index_++, value.parts[0]);
  }
  MANYCHAIN_INLINE void report(const char* name, int /*index*/, const Real& value) { report(name, value); }

 private:
  typename Exec::Vector values_;
  int next_index_;
};

// Accumulates the derivatives with respect to the constrained parameters, and backpropagates them through the
// constraints. For each value, `tape` holds that derivative, then the derivatives of the value and of the log
// Jacobian with respect to the coordinate.
template <class Exec>
class HandGradientPass : public KernelPass<HandGradientPass<Exec>, Exec, 0> {
 public:
  using V = typename Exec::RealVec;
  using Real = Dual<V, 0>;
  static constexpr int tape_slots_per_value = 3;

  MANYCHAIN_INLINE HandGradientPass(const PassInput<Exec>& input, typename Exec::Vector tape)
      : KernelPass<HandGradientPass, Exec, 0>(input), tape_(tape) {}

  MANYCHAIN_INLINE void on_parameter_value(const Real& value, const Real& value_derivative,
                                           const Real& log_jacobian_derivative) {
    const auto entry = tape_.from(tape_slots_per_value * value.parameter_index);
    entry.set(0, V(0));
    entry.set(1, value_derivative.parts[0]);
    entry.set(2, log_jacobian_derivative.parts[0]);
  }

  MANYCHAIN_INLINE void add_slope(const Real& parameter, const Real& derivative) {
    tape_.add(tape_slots_per_value * parameter.parameter_index, derivative.parts[0]);
  }

  MANYCHAIN_INLINE void backpropagate(const kernels::UserModelData& data,
                                      typename Exec::Vector gradient) const {
    auto tape = tape_;
    for (std::uint32_t index = 0; index < data.block_count; ++index) {
      const kernels::ParameterBlock block = data.blocks[index];
      const auto read_tape = [&](std::uint32_t i, std::uint32_t field) {
        return tape[tape_slots_per_value * i + field];
      };
      const bool is_simplex = block.constraint == kernels::Constraint::simplex;
      // The derivative through a simplex's normalizer, or through all later values of an ordered vector.
      V shared_derivative(is_simplex ? block.values : 0);
      for (std::uint32_t i = 0; i < block.values && is_simplex; ++i)
        shared_derivative = shared_derivative + read_tape(i, 0) * read_tape(i, 1);
      for (std::uint32_t i = block.coordinates(); i-- > 0;) {
        gradient.set(i, is_simplex
                            ? (read_tape(i, 0) - shared_derivative) * read_tape(i, 1) + V(1)
                            : (read_tape(i, 0) + shared_derivative) * read_tape(i, 1) + read_tape(i, 2));
        if (block.constraint == kernels::Constraint::ordered)
          shared_derivative = shared_derivative + read_tape(i, 0);
      }
      tape = tape.from(tape_slots_per_value * block.values);
      gradient = gradient.from(block.coordinates());
    }
  }

 private:
  typename Exec::Vector tape_;
};

}  // namespace manychain::own
