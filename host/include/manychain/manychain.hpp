// Posterior summaries and variance comparisons from many independent Markov chains.
#pragma once

#include "manychain/acceptance.hpp"
#include "manychain/errors.hpp"
#include "manychain/models.hpp"
#include "manychain/options.hpp"
#include "manychain/results.hpp"
#include "manychain/simulate.hpp"

namespace manychain {

SampleResult sample(const Model& model, const SampleOptions& options);
CompareResult compare(const Model& model, const CompareOptions& options);

// For a discrete model, by a junction tree. Throws InputError if that needs more memory than the limit.
ExactResult exact(const Model& model, const ExactOptions& options = {});

// The posterior mode of a regression.
OptimizeResult optimize(const Model& model, const OptimizeOptions& options = {});

// The log density and its gradient, in double. A regression takes its coefficients, and gives the normalised
// log prior plus the log likelihood. A user's model takes unconstrained values, and includes the Jacobian.
EvaluateResult evaluate(const Model& model, const std::vector<std::vector<double>>& points);

// The theorems behind the tables, measured. The result has converged if all of them hold.
ClaimsResult claims(const DeviceOptions& options = {});

// Best first.
std::vector<DeviceListing> list_devices();

}  // namespace manychain
