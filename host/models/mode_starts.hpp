// Starting points for the mode search, one per row, in unconstrained coordinates.
#pragma once

#include "host/core/random_source.hpp"
#include "host/models/evaluator.hpp"

namespace manychain {

struct SearchHints {
  std::vector<bool> is_bounded;         // for each coordinate: whether it is the log or logit of a parameter
  std::vector<double> prior_locations;  // constants of the model at which a narrow mode may lie
  std::vector<std::vector<double>>
      locations_by_coordinate;  // of the components of each coordinate's prior, in order
  std::span<const double> data;
};

// Returns the origin and points within a few units of it.
Eigen::MatrixXd draw_near_starts(Eigen::Index dimension, RandomSource& random);

// Returns points at 2 to about 10^12 times `sds` from `centre`, in all coordinates or in one.
Eigen::MatrixXd draw_far_starts(const Eigen::VectorXd& centre, const Eigen::VectorXd& sds,
                                const SearchHints& hints, RandomSource& random);

// Generates copies of `centre` with one or all coordinates set to constants of the model or the data, and
// returns those with the highest density.
Eigen::MatrixXd select_hinted_starts(const Eigen::VectorXd& centre, const SearchHints& hints,
                                     BatchEvaluator& evaluator, RandomSource& random);

}  // namespace manychain
