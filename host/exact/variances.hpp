// The exact variance of a stationary chain's estimate, at a finite length and in the limit.
#pragma once

#include "host/exact/markov_chain.hpp"

namespace manychain {

// Both fields are the step count times a variance, for any thinning. `limit` is NaN if it is infinite or did
// not converge.
struct ExactVariance {
  double finite = no_value;
  double limit = no_value;
};

struct VarianceRequest {
  std::uint32_t first_step;  // determines the position in the sweep
  std::uint32_t step_count;
  std::vector<std::uint32_t> strides;
};

// Called between matrix-vector products with their cost. Returns whether to continue.
using WorkMeter = std::function<bool(double multiplications)>;

// For a homogeneous, reversible chain. The Lanczos method gives the function's spectral measure, and from it
// the variance for every stride and length, in about the square root of the mixing time.
std::vector<ExactVariance> compute_variances_by_spectrum(const MarkovChain& chain,
                                                         const Eigen::VectorXd& centred,
                                                         const VarianceRequest& request,
                                                         const WorkMeter& meter);

// For any chain. Computes the expected sum of the remaining kept values by backward recursion.
std::vector<ExactVariance> compute_variances_by_recursion(const MarkovChain& chain,
                                                          const Eigen::VectorXd& centred,
                                                          const VarianceRequest& request,
                                                          const WorkMeter& meter);

// One minus the second largest eigenvalue of a homogeneous, reversible chain.
double compute_spectral_gap(const MarkovChain& chain, const WorkMeter& meter);

}  // namespace manychain
