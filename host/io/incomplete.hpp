// A table of binary covariates with missing entries, and a response.
#pragma once

#include <Eigen/Core>

#include "host/core/notes.hpp"
#include "host/io/table.hpp"
#include "manychain/models.hpp"

namespace manychain {

inline constexpr std::size_t max_missing_per_row = 20;

struct IncompleteRegression {
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  Rows covariates;  // NaN where missing
  Eigen::VectorXd response;
  double noise_sd;
  double prior_sd;
};

struct IncompleteTable {
  IncompleteRegression problem;
  std::vector<std::string> names;
  InputNotes notes;
};

// Throws InputError.
IncompleteTable encode_incomplete_table(Table table, const MissingCovariatesOptions& options = {});

}  // namespace manychain
