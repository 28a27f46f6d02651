#include "host/models/units.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/random_source.hpp"

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;

constexpr Index probe_count = 128;
constexpr double probe_step = 1e-3;   // in sds: a smooth value's second difference is then 1e-6 of its spread
constexpr double max_unit = 0x1p100;  // its inverse must be representable as a float

// Returns a quantile of the finite absolute values, or 0 if there are none.
double compute_magnitude_quantile(const Eigen::ArrayXd& values, double level) {
  std::vector<double> magnitudes;
  for (const double value : values) {
    if (std::isfinite(value)) magnitudes.push_back(std::abs(value));
  }
  if (magnitudes.empty()) return 0;
  const auto quantile = magnitudes.begin() + std::lround(level * static_cast<double>(magnitudes.size() - 1));
  std::ranges::nth_element(magnitudes, quantile);
  return *quantile;
}

}  // namespace

Coordinates choose_units(const Metric& mode, Precision precision, BatchEvaluator& evaluator) {
  RandomSource random(0, get_stream_id(StreamPurpose::mode_starts));
  const auto draw_offsets = [&] -> MatrixXd {
    return mode.apply_linear_part(
        MatrixXd::NullaryExpr(probe_count, mode.centre.size(), [&] { return random.normal(); }));
  };
  MatrixXd points = draw_offsets();
  points.row(0).setZero();
  points.rowwise() += mode.centre.transpose();
  const MatrixXd steps = probe_step * draw_offsets();
  const MatrixXd values = evaluator.evaluate(points).quantities;
  const MatrixXd second_differences = evaluator.evaluate(points + steps).quantities +
                                      evaluator.evaluate(points - steps).quantities - 2 * values;

  const bool is_mixed = precision == Precision::mixed;
  Coordinates reported;
  for (Index q = 0; q < values.cols(); ++q) {
    const double centre = std::isfinite(values(0, q)) ? values(0, q) : 0;
    const Eigen::ArrayXd deviations = values.col(q).array() - centre;
    const double max_deviation = compute_magnitude_quantile(deviations, 1);
    const double median_deviation = compute_magnitude_quantile(deviations, 0.5);
    const double spread = median_deviation > 0 ? median_deviation : max_deviation;
    // The largest 3% are excluded, since a step function jumps between some of the points.
    const double noise = std::max(compute_magnitude_quantile(second_differences.col(q), 0.97),
                                  std::abs(centre) * std::numeric_limits<double>::epsilon());
    const double rounding_ratio = is_mixed ? 0x1p29 : 1;
    double unit = std::max(spread, is_mixed ? 1e-3 * std::abs(centre) : 0);
    if (max_deviation <= 8 * noise) unit = 8 * noise * rounding_ratio / default_resolution;
    unit = unit > 0 ? std::exp2(std::round(std::log2(unit))) : 1;
    reported.units.push_back(is_mixed ? std::clamp(unit, 1 / max_unit, max_unit) : unit);
    // Subtracting a large centre avoids cancellation in the variance.
    reported.offsets.push_back(std::abs(centre) > 4 * spread ? centre : 0);
  }
  return reported;
}

}  // namespace manychain
