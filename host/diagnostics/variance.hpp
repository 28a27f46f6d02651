// The across-chain variance of a chain's estimate, and ratios of such variances, with 95% intervals.
#pragma once

#include "host/runtime/chain_statistics.hpp"
#include "manychain/results.hpp"

namespace manychain {

struct ChainVariance {
  double value = no_value;   // times the number of steps
  Values superchain_ratios;  // each superchain's estimate of it, over the value
};

ChainVariance compute_chain_variance(const ChainStatistics& statistics, std::uint32_t quantity,
                                     std::uint32_t stride);

// Errors come from the spread of the superchains' own estimates, which allows for kurtosis. Intervals are
// symmetric on the log scale.
class VarianceIntervals {
 public:
  explicit VarianceIntervals(const ChainStatistics& statistics);

  double get_relative_error(const ChainVariance& variance) const;

  // Of the ratio of two variances from the same chains, or from independent ones.
  double get_paired_error(const ChainVariance& numerator, const ChainVariance& denominator) const;
  double get_unpaired_error(const ChainVariance& numerator, const ChainVariance& denominator) const;

  Estimate make_interval(double value, double relative_error) const;

 private:
  Values weights_;
  double critical_value_;
  double min_error_;
};

}  // namespace manychain
