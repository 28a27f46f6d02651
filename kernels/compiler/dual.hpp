// The number type of user models: a value in each lane, with its derivatives in a few directions.
#pragma once

#include <utility>

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::own {

using kernels::Arithmetic;
using kernels::unrolled;

// Forward-mode automatic differentiation. parts[0] is the value.
template <class V, int DerivativeCount>
struct Dual {
  using Lanes = V;
  static constexpr int derivative_count = DerivativeCount;

  V parts[DerivativeCount + 1];  // NOLINT(modernize-avoid-c-arrays): as in SIMD lanes
  int parameter_index = -1;      // among the parameters' values, or -1

  MANYCHAIN_INLINE Dual() : Dual(0) {}

  // NOLINTNEXTLINE(google-explicit-constructor): converts implicitly, as a double does
  MANYCHAIN_INLINE Dual(Arithmetic auto constant) {
    unrolled<DerivativeCount + 1>([&](int k) { parts[k] = k == 0 ? V(constant) : V(0); });
  }

  static MANYCHAIN_INLINE Dual from_value(V value) {
    Dual result;
    result.parts[0] = value;
    return result;
  }
};

template <class T>
concept IsDual = requires { T::derivative_count; };

// Functions take these by value, since GPU code cannot bind a reference to a namespace-scope constant.
template <class T>
concept Number = IsDual<T> || Arithmetic<T>;

template <class... Arguments>
struct Common {
  using Real = double;
  using Lanes = double;
};

template <Arithmetic First, class... Rest>
struct Common<First, Rest...> : Common<Rest...> {};

template <IsDual First, class... Rest>
struct Common<First, Rest...> {
  using Real = First;
  using Lanes = typename First::Lanes;
};

// A function of data alone gives a double.
template <class... Arguments>
using RealOf = typename Common<Arguments...>::Real;

template <class... Arguments>
using LanesOf = typename Common<Arguments...>::Lanes;

template <class V, Number T>
MANYCHAIN_INLINE V get_value_as(T number) {
  if constexpr (IsDual<T>) {
    return number.parts[0];
  } else {
    return V(number);
  }
}

// A function's partial derivative with respect to one argument.
template <class T, class V>
struct Partial {
  const T& argument;
  V derivative;
};

template <class T, class V>
MANYCHAIN_INLINE Partial<T, V> partial(const T& argument, V derivative) {
  return {argument, derivative};
}

template <class V, class... Arguments>
MANYCHAIN_INLINE RealOf<Arguments...> chain_rule(V value, const Partial<Arguments, V>&... partials) {
  using Real = RealOf<Arguments...>;
  if constexpr (IsDual<Real>) {
    Real result = Real::from_value(value);
    bool is_first = true;
    const auto add = [&](const auto& term) {
      if constexpr (IsDual<std::remove_cvref_t<decltype(term.argument)>>) {
        unrolled<Real::derivative_count>([&](int k) {
          using kernels::fma;
          const V inner = term.argument.parts[k + 1];
          result.parts[k + 1] =
              is_first ? term.derivative * inner : fma(term.derivative, inner, result.parts[k + 1]);
        });
        is_first = false;
      }
    };
    (add(partials), ...);
    return result;
  } else {
    return value;
  }
}

template <class A, class B>
concept HasDual = Number<A> && Number<B> && (IsDual<A> || IsDual<B>);

template <IsDual A>
MANYCHAIN_INLINE A operator-(A a) {
  A result;
  unrolled<A::derivative_count + 1>([&](int k) { result.parts[k] = -a.parts[k]; });
  return result;
}

template <class A, class B>
  requires HasDual<A, B>
MANYCHAIN_INLINE RealOf<A, B> operator+(A a, B b) {
  using V = LanesOf<A, B>;
  auto result = RealOf<A, B>::from_value(get_value_as<V>(a) + get_value_as<V>(b));
  unrolled<RealOf<A, B>::derivative_count>([&](int k) {
    if constexpr (IsDual<A> && IsDual<B>) {
      result.parts[k + 1] = a.parts[k + 1] + b.parts[k + 1];
    } else if constexpr (IsDual<A>) {
      result.parts[k + 1] = a.parts[k + 1];
    } else {
      result.parts[k + 1] = b.parts[k + 1];
    }
  });
  return result;
}

template <class A, class B>
  requires HasDual<A, B>
MANYCHAIN_INLINE RealOf<A, B> operator-(A a, B b) {
  return a + -b;
}

template <class A, class B>
  requires HasDual<A, B>
MANYCHAIN_INLINE RealOf<A, B> operator*(A a, B b) {
  using V = LanesOf<A, B>;
  return chain_rule(get_value_as<V>(a) * get_value_as<V>(b), partial(a, get_value_as<V>(b)),
                    partial(b, get_value_as<V>(a)));
}

// Divides in the argument's lane type, so that a data argument costs one scalar division.
template <class V, Number T>
MANYCHAIN_INLINE V reciprocal(T x) {
  using kernels::divide;
  using ArgumentLanes = LanesOf<T>;
  return V(divide(ArgumentLanes(1), get_value_as<ArgumentLanes>(x)));
}

template <class A, class B>
  requires HasDual<A, B>
MANYCHAIN_INLINE RealOf<A, B> operator/(A a, B b) {
  using V = LanesOf<A, B>;
  const V inverse = reciprocal<V>(b);
  const V ratio = get_value_as<V>(a) * inverse;
  return chain_rule(ratio, partial(a, inverse), partial(b, -ratio * inverse));
}

template <IsDual A>
MANYCHAIN_INLINE A& operator+=(A& a, Number auto b) {
  return a = a + b;
}
template <IsDual A>
MANYCHAIN_INLINE A& operator-=(A& a, Number auto b) {
  return a = a - b;
}
template <IsDual A>
MANYCHAIN_INLINE A& operator*=(A& a, Number auto b) {
  return a = a * b;
}
template <IsDual A>
MANYCHAIN_INLINE A& operator/=(A& a, Number auto b) {
  return a = a / b;
}

// A condition that differs between chains, so it can be passed to `where` but not to `if`.
template <class Real>
struct ConditionForWhere {
  decltype(typename Real::Lanes() < typename Real::Lanes()) mask;
};

template <class A, class B>
  requires HasDual<A, B>
MANYCHAIN_INLINE ConditionForWhere<RealOf<A, B>> operator<(A a, B b) {
  return {get_value_as<LanesOf<A, B>>(a) < get_value_as<LanesOf<A, B>>(b)};
}

template <class A, class B>
  requires HasDual<A, B>
MANYCHAIN_INLINE ConditionForWhere<RealOf<A, B>> operator>(A a, B b) {
  return b < a;
}

template <class Real, Number A, Number B>
MANYCHAIN_INLINE Real where(const ConditionForWhere<Real>& condition, A if_true, B if_false) {
  using kernels::select;
  const Real true_value = if_true;
  const Real false_value = if_false;
  Real result;
  unrolled<Real::derivative_count + 1>(
      [&](int k) { result.parts[k] = select(condition.mask, true_value.parts[k], false_value.parts[k]); });
  return result;
}

template <Number A, Number B>
MANYCHAIN_INLINE RealOf<A, B> where(bool condition, A if_true, B if_false) {
  return condition ? RealOf<A, B>(if_true) : RealOf<A, B>(if_false);
}

}  // namespace manychain::own
