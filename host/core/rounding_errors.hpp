// Rounding errors of a quantity that chains update incrementally.
#pragma once

namespace manychain {

// Chains track each quantity in a unit near its sd or range. Differences below this value count as rounding.
inline constexpr double default_resolution = 1e-9;

// Upper bounds on the sd of the error. The errors of successive moves accumulate as a random walk.
struct RoundingErrors {
  double from_start = 0;  // accumulated between a starting state and the bulk
  double per_move = 0;    // within the bulk
};

}  // namespace manychain
