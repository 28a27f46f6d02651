// Normal approximations to a density that can only be evaluated pointwise.
#pragma once

#include "host/models/continuous_model.hpp"
#include "host/models/mode_starts.hpp"

namespace manychain {

// Runs L-BFGS from `near_starts` and then, unless `request.is_local`, from starts at many distances from the
// best result. Returns the modes with non-negligible mass, in descending order of mass. If there is no mode,
// as in a funnel, returns unit scales about the best near start. The density must be finite at some near
// start.
std::vector<AffineTransform> find_modes(BatchEvaluator& evaluator, const Eigen::MatrixXd& near_starts,
                                        const SearchHints& hints, const SearchRequest& request);

}  // namespace manychain
