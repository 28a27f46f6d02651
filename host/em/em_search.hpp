// Multi-start EM search for the highest mode.
#pragma once

#include "host/em/em_steps.hpp"
#include "manychain/options.hpp"

namespace manychain {

struct EmRun {
  Eigen::VectorXd parameters;
  double log_posterior = 0;
  std::uint32_t iterations = 0;
  bool has_converged = false;
};

struct EmSearch {
  EmRun best;
  std::uint32_t start_count = 0;
  std::uint32_t best_start_count = 0;
};

// Adds starts until two have reached the best mode and, if there are several modes, for about a second. The
// starts depend on neither a seed nor the thread count.
EmSearch search_for_mode(const EmSteps& em, const OptimizeOptions& options);

}  // namespace manychain
