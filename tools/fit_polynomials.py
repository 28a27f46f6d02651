#!/usr/bin/env python3
"""Write kernels/math/polynomials.hpp: polynomial fits, each of the lowest degree that meets its tolerance.

Needs mpmath. Usage: tools/fit_polynomials.py | clang-format > kernels/math/polynomials.hpp
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

mp.mp.dps = 60

SINGLE_TOLERANCE = 1.2e-7
DOUBLE_TOLERANCE = 2.3e-16
GRID_POINT_COUNT = 200
LAWSON_ITERATION_COUNT = 8

# Pieces of equal width, as many as an AVX-512 register has floats. The last is zero.
PIECE_COUNT = 16
PIECES_PER_UNIT = 1.5
FIRST_PIECE = -6

HEADER = """\
// Polynomial fits behind the special functions. Written by tools/fit_polynomials.py; do not edit.
#pragma once

#include "kernels/math/horner.hpp"

namespace manychain::kernels::fits {
"""


@dataclass(frozen=True)
class Fit:
    name: str
    description: str
    function: Callable[[mp.mpf], mp.mpf]
    low: float
    high: float
    single_tolerance: float = SINGLE_TOLERANCE


def log1p_ratio(x: mp.mpf) -> mp.mpf:
    return mp.log1p(x) / x if x else mp.mpf(1)


def scaled_tail_ratio(y: mp.mpf) -> mp.mpf:
    t = y + 0.5
    if t < 1e-12:
        return 1 / (4 * mp.sqrt(2 * mp.pi))
    x = 4 / t - 4
    return mp.ncdf(-x) * mp.exp(x * x / 2) / t


def quantile_ratio(w: mp.mpf) -> mp.mpf:
    if w < 1e-30:
        return mp.sqrt(mp.pi / 2)
    s = mp.sqrt(-mp.expm1(-w))
    return mp.sqrt(2) * mp.erfinv(s) / s


FITS = (
    Fit("exp2_fraction", "2^x", lambda x: mp.power(2, x), -0.5, 0.5),
    Fit("log1p_ratio", "log(1 + x) / x", log1p_ratio, -0.293, 0.415),
    Fit(
        "scaled_tail_ratio",
        "Phi(-z) exp(z^2 / 2) / t at t = x + 1/2 = 4 / (4 + z)",
        scaled_tail_ratio,
        -0.5,
        0.5,
    ),
    Fit(
        "central_quantile_ratio",
        "Quantile(p) / (2p - 1) at x + 4 = -log(4p(1 - p))",
        lambda x: quantile_ratio(x + 4),
        -4,
        4,
    ),
    Fit(
        "tail_quantile_ratio",
        "The same ratio at (x + 5)^2 = -log(4p(1 - p))",
        lambda x: quantile_ratio((x + 5) ** 2),
        -2.18,
        1.8,
    ),
)


def fit_chebyshev(fit: Fit, tolerance: float) -> list[mp.mpf]:
    """Return the coefficients, lowest power first, of the lowest degree that meets the relative tolerance."""
    grid = [(x, fit.function(x)) for x in mp.linspace(fit.low, fit.high, GRID_POINT_COUNT)]
    for term_count in range(3, 50):
        coefficients = mp.chebyfit(fit.function, [fit.low, fit.high], term_count)
        if all(abs(mp.polyval(coefficients, x) / y - 1) < tolerance for x, y in grid):
            return list(reversed(coefficients))
    raise ArithmeticError(f"{fit.name} does not reach {tolerance}")


def format_fit(fit: Fit) -> str:
    single = ", ".join(f"{float(c):.9e}" for c in fit_chebyshev(fit, fit.single_tolerance))
    double = ", ".join(f"{float(c):.17e}" for c in fit_chebyshev(fit, DOUBLE_TOLERANCE))
    return f"""
// {fit.description}, for x in [{fit.low}, {fit.high}].
template <class V>
MANYCHAIN_INLINE V {fit.name}(V x) {{
  if constexpr (is_single<V>) {{
    return horner(x, {single});
  }} else {{
    return horner(x, {double});
  }}
}}
"""


@dataclass(frozen=True)
class WeightedFit:
    """A float fit whose absolute error at x is below tolerance(x)."""

    name: str
    description: str
    function: Callable[[mp.mpf], mp.mpf]
    low: float
    high: float
    tolerance: Callable[[mp.mpf], mp.mpf]


WEIGHTED_FITS = (
    # Beyond 3 the tail is only subtracted from 1, so only its absolute error matters.
    WeightedFit(
        "log2_tail",
        "log2 Phi(-x)",
        lambda x: mp.log(mp.ncdf(-x), 2),
        0,
        6,
        lambda x: SINGLE_TOLERANCE * (1 + x * x / 3 if x <= 3 else min(1e6, 0.1 / mp.ncdf(-x))),
    ),
    WeightedFit(
        "log2_inverse_mills_ratio",
        "log2(phi(x) / Phi(x))",
        lambda x: mp.log(mp.npdf(x) / mp.ncdf(x), 2),
        -5,
        6,
        lambda x: min(5, 1e-4 * mp.ncdf(x) / mp.npdf(x)),
    ),
    WeightedFit("coarse_exp2_fraction", "2^x", lambda x: mp.power(2, x), -0.5, 0.5, lambda x: 1e-4 * 2**x),
)


def fit_weighted(fit: WeightedFit) -> list[mp.mpf]:
    """Return the coefficients, lowest power first, by Lawson's iteratively reweighted least squares."""
    grid = mp.linspace(fit.low, fit.high, GRID_POINT_COUNT + 1)
    targets = mp.matrix([fit.function(x) / fit.tolerance(x) for x in grid])
    for term_count in range(4, 16):
        basis = mp.matrix([[x**power / fit.tolerance(x) for power in range(term_count)] for x in grid])
        weights = [mp.mpf(1)] * len(grid)
        for _ in range(LAWSON_ITERATION_COUNT):
            weighted = mp.matrix(
                [[w * entry for entry in row] for w, row in zip(weights, basis.tolist(), strict=True)]
            ).T
            solution = mp.lu_solve(weighted * basis, weighted * targets)
            errors = [abs(error) for error in basis * solution - targets]
            if max(errors) < 1:
                return list(solution)
            weights = [weight * error for weight, error in zip(weights, errors, strict=True)]
    raise ArithmeticError(f"{fit.name} does not reach its tolerance")


def format_weighted_fit(fit: WeightedFit) -> str:
    numbers = ", ".join(f"{float(c):.9e}" for c in fit_weighted(fit))
    return f"""
// {fit.description} in float, for x in [{fit.low}, {fit.high}].
template <class V>
MANYCHAIN_INLINE V {fit.name}(V x) {{
  return horner(x, {numbers});
}}
"""


def fit_piece(
    function: Callable[[mp.mpf], mp.mpf], centre: int, term_count: int
) -> tuple[list[mp.mpf], mp.mpf]:
    """Return the coefficients, lowest power first, and the maximum error relative to max(1, |value|)."""

    def local(u: mp.mpf) -> mp.mpf:
        return function((centre + u) / PIECES_PER_UNIT)

    is_last = centre == FIRST_PIECE + PIECE_COUNT - 1
    coefficients = [mp.mpf(0)] * term_count if is_last else mp.chebyfit(local, [-0.5, 0.5], term_count)
    grid = mp.linspace(-0.5, 0.5, GRID_POINT_COUNT)
    return coefficients[::-1], max(
        abs(mp.polyval(coefficients, u) - local(u)) / max(1, abs(local(u))) for u in grid
    )


def format_piecewise_fit(name: str, description: str, function: Callable[[mp.mpf], mp.mpf]) -> str:
    for term_count in range(3, 12):
        pieces = [fit_piece(function, FIRST_PIECE + k, term_count) for k in range(PIECE_COUNT)]
        if all(error < SINGLE_TOLERANCE for _, error in pieces):
            numbers = ", ".join(
                f"{float(coefficients[power]):.9e}F"
                for power in range(term_count)
                for coefficients, _ in pieces
            )
            array_type = f"std::array<float, {term_count * PIECE_COUNT}>"
            return f"\n// {description}.\nalignas(64) inline constexpr {array_type} {name}{{{numbers}}};\n"
    raise ArithmeticError(f"{name} does not reach {SINGLE_TOLERANCE}")


def format_piecewise_fits() -> str:
    layout = f"""
// Piece k is a polynomial in x * pieces_per_unit - (first_piece + k), from -1/2 to 1/2. The last is zero,
// and covers all larger x. A table is laid out as [power][piece], lowest power first.
inline constexpr uint32_t piece_count = {PIECE_COUNT};
inline constexpr double pieces_per_unit = {PIECES_PER_UNIT};
inline constexpr double first_piece = {FIRST_PIECE};
"""
    return (
        layout
        + format_piecewise_fit("log_cdf_pieces", "log Phi(x)", lambda x: mp.log(mp.ncdf(x)))
        + format_piecewise_fit(
            "inverse_mills_ratio_pieces",
            "phi(x) / Phi(x), the derivative of log Phi(x)",
            lambda x: mp.npdf(x) / mp.ncdf(x),
        )
    )


if __name__ == "__main__":
    fits = (
        "".join([*map(format_fit, FITS), *map(format_weighted_fit, WEIGHTED_FITS)]) + format_piecewise_fits()
    )
    print(HEADER + fits + "\n}  // namespace manychain::kernels::fits")
