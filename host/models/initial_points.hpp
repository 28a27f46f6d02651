// Converts the user's starting values, which are by name and on the constrained scale, to a model's points.
#pragma once

#include "host/models/model.hpp"
#include "manychain/models.hpp"

namespace manychain {

// Returns the result of Model::unconstrain for each entry of `init`. An array `x` sets the parameters named
// x[...], in order. Throws InputError for a value that is unknown, missing or outside the support.
std::vector<std::vector<double>> convert_initial_points(const Model& model, std::span<const ModelData> init);

// Throws InputError, naming the parameter, unless low < value < high.
void require_inside(const std::string& name, double value, double low, double high);

}  // namespace manychain
