// A table coded as the response and design matrix of a binary regression.
#pragma once

#include <string>
#include <vector>

#include "host/core/notes.hpp"
#include "host/io/table.hpp"
#include "kernels/exec/workers.hpp"
#include "manychain/models.hpp"

namespace manychain {

inline constexpr std::size_t max_coefficient_count = 4096;
inline constexpr double max_design_cell_count = 1U << 31;

struct Design {
  std::vector<std::string> names;
  bool has_intercept = false;  // if so, it is the first column
  std::vector<double> values;  // column-major
  std::vector<bool> successes;
  InputNotes notes;
};

// Throws InputError.
Design read_design(Source source, const RegressionOptions& options, kernels::Workers* workers = nullptr);

}  // namespace manychain
