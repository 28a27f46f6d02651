#include "host/diagnostics/variance.hpp"

#include <cmath>

#include "host/core/critical_values.hpp"
#include "host/diagnostics/window.hpp"

namespace manychain {

ChainVariance compute_chain_variance(const ChainStatistics& statistics, std::uint32_t quantity,
                                     std::uint32_t stride) {
  const Dispersion spread =
      statistics.compute_dispersion(statistics.sum_slot(stride, quantity), statistics.get_kept_count(stride));
  const double squares = spread.between + spread.within;
  const double chain_count = statistics.superchains.chain_count;
  return {statistics.steps * squares / (chain_count - 1), spread.mean_squares / (squares / chain_count)};
}

// A few superchains cannot show the kurtosis, so they get at least the error of normal averages.
VarianceIntervals::VarianceIntervals(const ChainStatistics& statistics)
    : weights_(statistics.get_weights()),
      critical_value_(student_t_upper_quantile(0.025, statistics.superchains.count - 1)),
      min_error_(statistics.superchains.count < min_error_superchain_count
                     ? std::sqrt(2 / (statistics.superchains.chain_count - 1.0))
                     : 0) {}

double VarianceIntervals::get_relative_error(const ChainVariance& variance) const {
  return std::max(compute_standard_error(variance.superchain_ratios, weights_), min_error_);
}

double VarianceIntervals::get_paired_error(const ChainVariance& numerator,
                                           const ChainVariance& denominator) const {
  return compute_standard_error(numerator.superchain_ratios - denominator.superchain_ratios, weights_);
}

double VarianceIntervals::get_unpaired_error(const ChainVariance& numerator,
                                             const ChainVariance& denominator) const {
  return std::hypot(get_relative_error(numerator), get_relative_error(denominator));
}

Estimate VarianceIntervals::make_interval(double value, double relative_error) const {
  if (!std::isfinite(value)) return {};
  if (value == 0) return {0, 0, 0};
  const double factor = std::exp(critical_value_ * relative_error);
  return {value, value / factor, value * factor};
}

}  // namespace manychain
