// The success probability of binary regression as a function of the linear predictor. For every finite
// predictor, its log has an error of at most 4 epsilons of max(1, |log|), and nothing is clamped.
#pragma once

#include "kernels/math/normal.hpp"

namespace manychain::kernels {

template <class V>
struct LinkValue {
  Factored<V> probability;
  V derivative;  // of the log probability
};

struct ProbitLink {
  template <class V>
  static MANYCHAIN_INLINE LinkValue<V> at(V predictor) {
    const V scaled_tail = scaled_normal_tail(abs(predictor));
    const V density = unnormalized_normal_pdf(predictor);
    const auto is_negative = predictor < V(0);
    const V factor = select(is_negative, scaled_tail, fma(-scaled_tail, density, V(1)));
    const V exponent = select(is_negative, V(-0.5) * (predictor * predictor), V(0));
    return {{factor, exponent}, divide(select(is_negative, V(1), density) * V(inverse_sqrt_two_pi), factor)};
  }

  // The derivative of the log probability, to an absolute error of 1e-4 for predictor >= -5, and to a
  // relative error of 2% below.
  template <class V>
  static MANYCHAIN_INLINE V approximate_derivative(V predictor) {
    const V bounded = fast_max(predictor, V(-5));
    return fma(bounded - predictor, V(0.98),
               power_of_two(fits::log2_inverse_mills_ratio(fast_min(bounded, V(6)))));
  }

  // Minus the second derivative of the log probability.
  static double curvature(double predictor, double derivative) {
    return derivative * (derivative + predictor);
  }
};

struct LogitLink {
  template <class V>
  static MANYCHAIN_INLINE LinkValue<V> at(V predictor) {
    const V odds = power_of_two(abs(predictor) * V(-std::numbers::log2e));
    const V factor = divide(V(1), V(1) + odds);
    return {{factor, fast_min(predictor, V(0))}, select(predictor < V(0), factor, odds * factor)};
  }

  // The derivative of the log probability, to an absolute error of 2^-12.
  template <class V>
  static MANYCHAIN_INLINE V approximate_derivative(V predictor) {
    if constexpr (has_base_two_instructions<V>) {
      return fma(tanh_instruction(V(0.5) * predictor), V(-0.5), V(0.5));
    } else {
      // Unlike power_of_two, this fuses the multiplication by log2(e) into the range reduction, and uses a
      // polynomial of lower degree.
      using Format = FloatFormat<V>;
      const V bounded = fast_max(fast_min(predictor, V(80)), V(-80));
      const V rounder(Format::exponent_rounder);
      const V biased = fma(bounded, V(std::numbers::log2e), rounder);
      const V fraction = fma(bounded, V(std::numbers::log2e), rounder - biased);
      const V scale = reinterpret<ElementOf<V>>(Format::get_power_of_two_bits(biased));
      return divide(V(1), fma(fits::coarse_exp2_fraction(fraction), scale, V(1)));
    }
  }

  static double curvature(double /*predictor*/, double derivative) { return derivative * (1 - derivative); }
};

// Where one permute instruction selects each lane's coefficient, piecewise polynomials need no exponential,
// logarithm or division. A lane below `lower_limit` falls back to ProbitLink::at, without changing the other
// lanes' results.
template <class V, std::size_t Count>
MANYCHAIN_INLINE V observe_probit_piecewise(std::array<V, Count>& rows) {
  const V lower_limit((fits::first_piece - 0.5) / fits::pieces_per_unit);
  const V last_centre((fits::first_piece + fits::piece_count - 1) / fits::pieces_per_unit);
  const V rounder(1.5 * FloatFormat<V>::unit_spacing - fits::first_piece);
  const auto observe = [&](auto apply_fallback) {
    V sum(0);
    unrolled<Count>([&](int r) {
      const V x = min(last_centre, rows[r]);
      const V piece = fma(x, V(fits::pieces_per_unit), rounder);
      const V local_x = fma(x, V(fits::pieces_per_unit), rounder - piece);
      V log_probability = horner_piecewise(local_x, fits::log_cdf_pieces, reinterpret<uint32_t>(piece));
      rows[r] = horner_piecewise(local_x, fits::inverse_mills_ratio_pieces, reinterpret<uint32_t>(piece));
      apply_fallback(x, log_probability, rows[r]);
      sum = r == 0 ? log_probability : sum + log_probability;
    });
    return sum;
  };
  V min_predictor = rows[0];
  unrolled<Count - 1>([&](int r) { min_predictor = min(min_predictor, rows[r + 1]); });
  if (!any(min_predictor < lower_limit)) [[likely]]
    return observe([](V /*x*/, V& /*log_probability*/, V& /*derivative*/) {});
  return observe([&](V x, V& log_probability, V& derivative) {
    const LinkValue<V> fallback = ProbitLink::at(x);
    log_probability = select(x < lower_limit, fallback.probability.log(), log_probability);
    derivative = select(x < lower_limit, fallback.derivative, derivative);
  });
}

// Replaces each predictor by the derivative of its log probability, and returns the sum of the log
// probabilities.
template <class Link, class V, std::size_t Count>
MANYCHAIN_INLINE V evaluate_link_rows(std::array<V, Count>& rows) {
  if constexpr (std::is_same_v<Link, ProbitLink> && permute_width<V> == fits::piece_count) {
    return observe_probit_piecewise(rows);
  } else {
    Factored<V> product{V(1), V(0)};
    unrolled<Count>([&](int r) {
      const LinkValue<V> link = Link::at(rows[r]);
      product = r == 0 ? link.probability : product * link.probability;
      rows[r] = link.derivative;
    });
    return product.log();
  }
}

// As observe_rows for a reduced force, which needs no log probability.
template <class Link, class V, std::size_t Count>
MANYCHAIN_INLINE void approximate_derivatives(std::array<V, Count>& rows) {
  if constexpr (std::is_same_v<Link, ProbitLink> && permute_width<V> == fits::piece_count) {
    observe_probit_piecewise(rows);
  } else {
    rows = transform_array(rows, [](V predictor) { return Link::approximate_derivative(predictor); });
  }
}

}  // namespace manychain::kernels
