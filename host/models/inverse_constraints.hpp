// The inverses of the constraints in a user's model.
#pragma once

#include "host/compiler/declared.hpp"

namespace manychain {

// Returns the unconstrained coordinates of the parameters' `values`. It runs the model's function, because a
// bound may depend on earlier parameters. Throws InputError for a value that violates its constraint.
std::vector<double> invert_constraints(decltype(&manychain_describe) describe,
                                       const ModelDeclarations& declared, std::span<const double> values);

}  // namespace manychain
