// Parameter declarations for user models. Each constraint adds the log of its Jacobian to the density.
#pragma once

#include "kernels/compiler/functions.hpp"
#include "kernels/compiler/user_model_data.hpp"

namespace manychain::own {

struct Unbounded {};

template <class Low = Unbounded, class High = Unbounded>
struct Bounds {
  Low low;
  High high;
};

// A bound may depend on earlier parameters.
template <Number T>
MANYCHAIN_INLINE Bounds<T> lower(T low) {
  return {low, {}};
}

template <Number T>
MANYCHAIN_INLINE Bounds<Unbounded, T> upper(T high) {
  return {{}, high};
}

template <Number Low, Number High>
MANYCHAIN_INLINE Bounds<Low, High> between(Low low, High high) {
  return {low, high};
}

// Pass is the derived class, one for each way to run the model's function. It supplies the unconstrained
// coordinates in order, allocates arrays, and receives the terms of the log density.
template <class Pass, class RealType>
class Declarations {
 public:
  using Real = RealType;
  using Constraint = kernels::Constraint;

  template <class BoundsType = Bounds<>>
  MANYCHAIN_INLINE Real parameter(const char* name, const BoundsType& bounds = {}) {
    next_parameter_index_ = get_pass().declare(name, Constraint::elementwise, 1, true);
    return finish_value(constrain_next(bounds));
  }

  template <class BoundsType = Bounds<>>
  MANYCHAIN_INLINE auto parameters(const char* name, int size, const BoundsType& bounds = {}) {
    const auto values = begin_array(name, Constraint::elementwise, size);
    for (int i = 0; i < size; ++i) values.set(i, finish_value(constrain_next(bounds)));
    return values;
  }

  template <class Low = Unbounded>
  MANYCHAIN_INLINE auto ordered(const char* name, int size, const Bounds<Low>& bound = {}) {
    const auto values = begin_array(name, Constraint::ordered, size);
    for (int i = 0; i < size; ++i)
      values.set(i, finish_value(i == 0 ? constrain_next(bound) : constrain_next(lower(values[i - 1]))));
    return values;
  }

  // The coordinates are the log ratios of each value to the last.
  MANYCHAIN_INLINE auto simplex(const char* name, int size) {
    const auto values = begin_array(name, Constraint::simplex, size);
    Real log_total = 0;
    for (int i = 0; i + 1 < size; ++i) {
      values.set(i, get_pass().next_coordinate());
      log_total = log_sum_exp(log_total, values[i]);
    }
    values.set(size - 1, 0);
    for (int i = 0; i < size; ++i) {
      const Real log_value = values[i] - log_total;
      get_pass().add(log_value);
      const Real value = exp(log_value);
      values.set(i, finish_value({value, value, 0}));
    }
    return values;
  }

 private:
  // A constrained value, with the derivatives of the value and of the log Jacobian with respect to its
  // coordinate. A hand-written gradient needs both.
  struct Constrained {
    Real value;
    Real value_derivative;
    Real log_jacobian_derivative;
  };

  MANYCHAIN_INLINE Pass& get_pass() { return static_cast<Pass&>(*this); }

  MANYCHAIN_INLINE auto begin_array(const char* name, Constraint constraint, int size) {
    next_parameter_index_ = get_pass().declare(name, constraint, size, false);
    auto values = get_pass().array(size);
    values.first_parameter_index = next_parameter_index_;
    return values;
  }

  MANYCHAIN_INLINE Real finish_value(Constrained&& constrained) {
    constrained.value.parameter_index = next_parameter_index_++;
    get_pass().on_parameter_value(constrained.value, constrained.value_derivative,
                                  constrained.log_jacobian_derivative);
    return constrained.value;
  }

  template <class Low, class High>
  MANYCHAIN_INLINE Constrained constrain_next(const Bounds<Low, High>& bounds) {
    if constexpr (requires { get_pass().set_bounds(bounds); }) get_pass().set_bounds(bounds);
    const Real coordinate = get_pass().next_coordinate();
    if constexpr (Number<Low> && Number<High>) {
      const auto width = bounds.high - bounds.low;
      const Real fraction = inv_logit(coordinate);
      get_pass().add(log(width) + 2 * log_inv_logit(coordinate) - coordinate);
      return {bounds.low + width * fraction, width * fraction * inv_logit(-coordinate), 1 - 2 * fraction};
    } else if constexpr (Number<Low>) {
      get_pass().add(coordinate);
      return {bounds.low + exp(coordinate), exp(coordinate), 1};
    } else if constexpr (Number<High>) {
      get_pass().add(-coordinate);
      return {bounds.high - exp(-coordinate), exp(-coordinate), -1};
    } else {
      return {coordinate, 1, 0};
    }
  }

  int next_parameter_index_ = 0;
};

}  // namespace manychain::own
