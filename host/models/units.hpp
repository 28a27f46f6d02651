// The offsets and units in which chains track the values that a user's model reports.
#pragma once

#include "host/models/continuous_model.hpp"
#include "host/models/evaluator.hpp"

namespace manychain {

// Under the normal approximation `mode`, each tracked value gets a spread near 1, and its rounding noise in
// `precision` stays far below that. A value that is only rounding noise gets a unit large enough to count as
// constant. `evaluator` must use double precision.
Coordinates choose_units(const Metric& mode, Precision precision, BatchEvaluator& evaluator);

}  // namespace manychain
