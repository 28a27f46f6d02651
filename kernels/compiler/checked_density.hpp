// Checks of a distribution's arguments.
#pragma once

#include "kernels/compiler/functions.hpp"
#include "kernels/compiler/user_model_data.hpp"

namespace manychain::own::detail {

#if !defined(__CUDA_ARCH__)
// Set while manychain_describe runs on this thread.
inline thread_local kernels::Listener* argument_listener = nullptr;
#endif

// An argument's name in error messages, and its role in the host's analysis of the model.
struct ArgumentLabel {
  // NOLINTNEXTLINE(google-explicit-constructor): most arguments have only a name
  MANYCHAIN_INLINE ArgumentLabel(const char* text, kernels::ArgumentRole kind = kernels::ArgumentRole::other)
      : name(text), role(kind) {}

  const char* name;
  kernels::ArgumentRole role;
};

// A log density whose arguments are checked one at a time. An outcome outside the support gives -infinity,
// which a mixture may absorb. Any other invalid argument gives a value that is not finite. On scalar lanes,
// every argument is also passed to the listener.
template <Number Real>
class CheckedDensity {
 public:
  MANYCHAIN_INLINE CheckedDensity(const char* distribution, Real log_density)
      : distribution_(distribution), log_density_(log_density) {}

  MANYCHAIN_INLINE Real get() const { return log_density_; }

  MANYCHAIN_INLINE CheckedDensity& real_outcome(Number auto y) { return finite(get_outcome_label(), y); }

  MANYCHAIN_INLINE CheckedDensity& positive_outcome(Number auto y) {
    log_density_ = where(y < 0, -infinity, log_density_);
    return positive(get_outcome_label(), y);
  }

  MANYCHAIN_INLINE CheckedDensity& outcome_between(Number auto y, Number auto low, Number auto high) {
    log_density_ = where((y - low) * (high - y) < 0, -infinity, log_density_);
    return notify(get_outcome_label(), y, "between {0} and {1}", low, high);
  }

  MANYCHAIN_INLINE CheckedDensity& count_outcome(double y, double max_count = infinity) {
    return count(get_outcome_label(), y, max_count, -infinity);
  }

  MANYCHAIN_INLINE CheckedDensity& count(ArgumentLabel label, double x, double max_count = infinity,
                                         double if_invalid = not_a_number) {
    const bool is_valid = x >= 0 && x <= max_count && x == ::floor(x);
    if (!is_valid) log_density_ = if_invalid;
    if (is_valid) return finite(label, x);
    // The open interval from max_count to max_count is empty, so every value violates it.
    return notify(label, x, max_count == infinity ? "a whole number from 0" : "a whole number from 0 to {1}",
                  max_count, max_count);
  }

  MANYCHAIN_INLINE CheckedDensity& probability(ArgumentLabel label, Number auto x) {
    invalidate_where(x * (1 - x) < 0);
    return notify(label, x, "between {0} and {1}", 0, 1);
  }

  MANYCHAIN_INLINE CheckedDensity& non_negative(ArgumentLabel label, Number auto x) {
    invalidate_where(x < 0);
    return positive(label, x);
  }

  MANYCHAIN_INLINE CheckedDensity& equal_to_one(ArgumentLabel label, Number auto x) {
    constexpr double tolerance = kernels::is_single<LanesOf<Real>> ? 1e-3 : 1e-8;
    invalidate_where(abs(x - 1) > tolerance);
    return notify(label, x, "1", 1 - tolerance, 1 + tolerance);
  }

  // The remaining checks only notify the listener. They apply where the formula itself is not finite for an
  // invalid `x`.
  MANYCHAIN_INLINE CheckedDensity& finite(ArgumentLabel label, Number auto x) {
    return notify(label, x, "finite", -infinity, infinity);
  }

  MANYCHAIN_INLINE CheckedDensity& positive(ArgumentLabel label, Number auto x) {
    return notify(label, x, "positive", 0, infinity);
  }

  MANYCHAIN_INLINE CheckedDensity& location(Number auto x) {
    return finite({"the location", kernels::ArgumentRole::location}, x);
  }

  MANYCHAIN_INLINE CheckedDensity& scale(Number auto x) {
    return positive({"the scale", kernels::ArgumentRole::scale}, x);
  }

  MANYCHAIN_INLINE CheckedDensity& above(ArgumentLabel label, Number auto x, Number auto low) {
    return notify(label, x, "above {0}", low, infinity);
  }

 private:
  static constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

  static MANYCHAIN_INLINE ArgumentLabel get_outcome_label() {
    return {"the outcome", kernels::ArgumentRole::outcome};
  }

  // The derivatives are unchanged, so the check is eliminated from a pass that computes only derivatives.
  template <class Condition>
  MANYCHAIN_INLINE void invalidate_where(const Condition& is_invalid) {
    if constexpr (IsDual<Real>) {
      log_density_.parts[0] = where(is_invalid, not_a_number, log_density_).parts[0];
    } else {
      log_density_ = where(is_invalid, not_a_number, log_density_);
    }
  }

  // `x` violates `requirement` if the log density is not finite and `x` is not strictly between `low` and
  // `high`.
  template <Number T>
  MANYCHAIN_INLINE CheckedDensity& notify([[maybe_unused]] ArgumentLabel label, [[maybe_unused]] T x,
                                          [[maybe_unused]] const char* requirement,
                                          [[maybe_unused]] Number auto low,
                                          [[maybe_unused]] Number auto high) {
#if !defined(__CUDA_ARCH__)
    if constexpr (std::is_same_v<LanesOf<Real>, double>) {
      if (argument_listener == nullptr) return *this;
      kernels::DensityArgument argument{distribution_, label.name, get_primal_value(x), !IsDual<T>,
                                        label.role};
      if constexpr (IsDual<T>) argument.parameter_index = x.parameter_index;
      argument.low = get_primal_value(low);
      argument.high = get_primal_value(high);
      if (!std::isfinite(get_primal_value(log_density_)) &&
          !(argument.value > argument.low && argument.value < argument.high))
        argument.violated_requirement = requirement;
      argument_listener->on_argument(argument);
    }
#endif
    return *this;
  }

  const char* distribution_;
  Real log_density_;
};

template <Number Real>
MANYCHAIN_INLINE CheckedDensity<Real> check_arguments(const char* distribution, Real log_density) {
  return {distribution, log_density};
}

}  // namespace manychain::own::detail
