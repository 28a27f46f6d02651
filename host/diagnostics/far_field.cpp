#include "host/diagnostics/far_field.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/models/continuous_model.hpp"

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double max_unreached_fraction = 0.05;
constexpr double max_distance_in_ranges = 0x1p60;
constexpr double max_bounded_coordinate = 300;  // the square of its exponential is still finite
constexpr double coarse_grid_ratio = 4;
constexpr double fine_grid_ratio = 1.15;
constexpr Index confirming_draw_count = 5;
constexpr int max_confirmation_count = 32;
constexpr double max_far_mean = 0.1;  // in sds of the draws
constexpr double max_far_variance = 0.25;
constexpr double min_saturating_coordinate = 15;
constexpr double max_outer_draw_fraction =
    0.005;  // in the outer tenth of the range, next to a numerical limit

// A ray along one coordinate, outwards from the extreme draw.
struct Ray {
  Index coordinate;
  bool is_bounded;
  double sign;
  double edge;
  double range;
  double width;  // twice the interquartile range

  // Returns distances from `edge`, in geometric progression.
  VectorXd make_distances(double ratio) const {
    const double last = is_bounded ? max_bounded_coordinate - sign * edge : max_distance_in_ranges * range;
    if (!(last > range)) return {};
    const auto count = static_cast<Index>(std::log(last / range) / std::log(ratio)) + 2;
    return Eigen::ArrayXd::LinSpaced(count, std::log(range), std::log(last)).exp();
  }

  Evaluations evaluate(const VectorXd& draw, const VectorXd& distances, BatchEvaluator& evaluator) const {
    MatrixXd points = draw.transpose().replicate(distances.size(), 1);
    points.col(coordinate) = edge + sign * distances.array();
    return evaluator.evaluate(points);
  }
};

// Differences of large terms, such as two log_gamma, become rounding noise at large distances. Returns the
// number of leading points whose finite difference agrees with the gradient.
Index count_reliable_points(const Ray& ray, const VectorXd& draw, const VectorXd& distances,
                            const Evaluations& far, double draw_log_density, BatchEvaluator& evaluator) {
  const Evaluations shifted = ray.evaluate(draw, distances * (1 + 1e-6), evaluator);
  for (Index k = 0; k < distances.size(); ++k) {
    const double step = shifted.positions(k, ray.coordinate) - far.positions(k, ray.coordinate);
    const double error =
        shifted.log_densities[k] - far.log_densities[k] - step * far.gradients(k, ray.coordinate);
    if (std::abs(error) > 0.01 + 1e-6 * std::abs(far.log_densities[k] - draw_log_density)) return k;
  }
  return distances.size();
}

// Moments of the reported quantities.
struct DrawMoments {
  Eigen::ArrayXd means;
  Eigen::ArrayXd sds;
};

// For each finding on a ray, the number of origin draws that support it.
struct Votes {
  explicit Votes(Index quantity_count)
      : no_mean(Eigen::ArrayXi::Zero(quantity_count)), no_sd(no_mean), is_upper(no_mean) {}

  int unreached = 0;
  Eigen::ArrayXi no_mean;
  Eigen::ArrayXi no_sd;
  Eigen::ArrayXi is_upper;
};

// The mass near `draw` is estimated as its density times the marginal width, which is rarely an
// underestimate.
void add_votes(const Ray& ray, const VectorXd& draw, double draw_log_density, const DrawMoments& moments,
               bool is_confirming, BatchEvaluator& evaluator, Votes& votes) {
  const VectorXd distances = ray.make_distances(is_confirming ? fine_grid_ratio : coarse_grid_ratio);
  if (distances.size() == 0) return;
  const Evaluations far = ray.evaluate(draw, distances, evaluator);
  const Index count = is_confirming
                          ? count_reliable_points(ray, draw, distances, far, draw_log_density, evaluator)
                          : distances.size();
  double mass = 0;
  Eigen::ArrayXd far_means = Eigen::ArrayXd::Zero(moments.sds.size());
  Eigen::ArrayXd far_variances = far_means;
  for (Index k = 0; k < count; ++k) {
    const double relative_mass = std::exp(far.log_densities[k] - draw_log_density) * distances[k] *
                                 std::log(distances[1] / distances[0]) / ray.width;
    if (!far.is_finite_at(k) || relative_mass == 0) continue;
    mass += relative_mass;
    Eigen::ArrayXd scores = (far.quantities.row(k).transpose().array() - moments.means) / moments.sds;
    scores = (scores.abs() < max_distance_in_ranges).select(scores, 0);
    far_means += relative_mass * scores;
    far_variances += relative_mass * scores.square();
  }
  votes.no_mean += (far_means.abs() > max_far_mean).cast<int>();
  votes.no_sd += (far_variances > max_far_variance).cast<int>();
  votes.is_upper += (far_means > 0).cast<int>();

  // A density is integrable if it decays exponentially in a log or logit, or else faster than 1 / distance.
  const auto fails_to_decay = [&](Index k) {
    const double derivative = ray.sign * far.gradients(k, ray.coordinate);
    const double growth = ray.is_bounded ? derivative : derivative * distances[k] + 1;
    return far.is_finite_at(k) && growth > (count == distances.size() ? -1e-6 : 0.1);
  };
  const bool is_improper = is_confirming
                               ? count > 0 && fails_to_decay(count - 1)
                               : std::ranges::any_of(std::views::iota(Index{1}, count), fails_to_decay);
  votes.unreached += mass > max_unreached_fraction || is_improper ? 1 : 0;
}

// Beyond the coordinate at which a parameter rounds to its bound, a term such as log(1 - x) is not finite.
bool ends_at_numerical_limit(const Ray& ray, const MatrixXd& positions, BatchEvaluator& evaluator) {
  if (!ray.is_bounded || ray.sign * ray.edge < min_saturating_coordinate) return false;
  const auto is_outer = (positions.col(ray.coordinate).array() - ray.edge).abs() < ray.range / 10;
  return is_outer.cast<double>().mean() > max_outer_draw_fraction &&
         !ray.evaluate(positions.row(0), VectorXd::Constant(1, ray.range / 10), evaluator).is_finite_at(0);
}

std::vector<Ray> list_rays(const MatrixXd& positions, const std::vector<bool>& is_bounded) {
  std::vector<Ray> rays;
  for (Index j = 0; j < positions.cols(); ++j) {
    VectorXd values = positions.col(j);
    if (!values.allFinite()) continue;
    const auto find_quartile = [&](Index k) {
      std::nth_element(values.begin(), values.begin() + k * values.size() / 4, values.end());
      return values[k * values.size() / 4];
    };
    const double upper_quartile = find_quartile(3);
    const double width = 2 * (upper_quartile - find_quartile(1));
    const double low = values.minCoeff();
    const double high = values.maxCoeff();
    if (width == 0) continue;
    rays.push_back({j, is_bounded[j], -1, low, high - low, width});
    rays.push_back({j, is_bounded[j], 1, high, high - low, width});
  }
  return rays;
}

// Uses only the unconstrained positions and the quantities of `draws`. The result lists coordinate indices.
FarField scan_far_field(const Evaluations& draws, const std::vector<bool>& is_bounded,
                        BatchEvaluator& evaluator) {
  const MatrixXd& positions = draws.positions;
  const MatrixXd origins =
      positions(Eigen::seqN(0, confirming_draw_count, positions.rows() / confirming_draw_count),
                Eigen::seqN(0, positions.cols()));
  const VectorXd log_densities = evaluator.evaluate(origins).log_densities;
  const Eigen::RowVectorXd means = draws.quantities.colwise().mean();
  const DrawMoments moments{
      means, (draws.quantities.rowwise() - means).colwise().stableNorm() / std::sqrt(positions.rows())};
  FarField field;
  int confirmation_count = 0;
  for (const Ray& ray : list_rays(positions, is_bounded)) {
    const std::vector coordinate{static_cast<std::uint32_t>(ray.coordinate)};
    if (ends_at_numerical_limit(ray, positions, evaluator)) return {.saturated = coordinate};
    Votes screening(means.size());
    add_votes(ray, origins.row(0), log_densities[0], moments, false, evaluator, screening);
    if (screening.unreached == 0 &&
        (screening.no_sd.sum() == 0 || confirmation_count++ >= max_confirmation_count))
      continue;
    Votes votes(means.size());
    for (Index k = 0; k < confirming_draw_count; ++k)
      add_votes(ray, origins.row(k), log_densities[k], moments, true, evaluator, votes);
    const auto is_majority = [](int vote_count) { return 2 * Index{vote_count} > confirming_draw_count; };
    if (is_majority(votes.unreached)) return {.unreached = coordinate};
    for (Index q = 0; q < means.size(); ++q) {
      if (!is_majority(votes.no_sd[q])) continue;
      const HeavyTail tail{std::nullopt, is_majority(votes.is_upper[q]), !is_majority(votes.no_mean[q])};
      HeavyTail& kept = field.heavy_tails.try_emplace(q, tail).first->second;
      if (kept.has_mean) kept = tail;
    }
  }
  return field;
}

}  // namespace

FarField inspect_far_field(const Model& model, const Coordinates& coordinates,
                           std::span<const ChainTable> snapshots, const Monitor& monitor) {
  constexpr std::size_t min_inspected_draw_count = 256;
  constexpr std::size_t max_inspected_draw_count = 2048;
  const ModelDescription& description = model.description();
  if (description.has_all_moments) return {};
  const std::size_t chain_count = snapshots.empty() ? 0 : snapshots[0].get_chain_count();
  const std::size_t available_count = snapshots.size() * chain_count;
  if (available_count < min_inspected_draw_count) return {};
  const Index dimension = description.dimension;
  const Index draw_count = static_cast<Index>(std::min(available_count, max_inspected_draw_count));
  Evaluations draws{.positions = MatrixXd(draw_count, dimension),
                    .quantities = MatrixXd(draw_count, description.measured_count)};
  const std::size_t first_measured_slot = snapshots[0].get_slot_count() - description.measured_count;
  for (Index row = 0; row < draw_count; ++row) {
    const std::size_t index = row * available_count / draw_count;
    const ChainTable& snapshot = snapshots[index / chain_count];
    for (Index j = 0; j < dimension; ++j) draws.positions(row, j) = snapshot(index % chain_count, j);
    for (Index q = 0; q < draws.quantities.cols(); ++q)
      draws.quantities(row, q) =
          coordinates.offsets[q] +
          coordinates.units[q] * snapshot(index % chain_count, first_measured_slot + q);
  }
  draws.positions = coordinates.metric.apply(std::move(draws.positions));
  BatchEvaluator evaluator = dynamic_cast<const ContinuousModel&>(model).make_evaluator(monitor);
  FarField field = scan_far_field(draws, description.is_bounded, evaluator);
  for (std::vector<std::uint32_t>* list : {&field.unreached, &field.saturated}) {
    for (std::uint32_t& coordinate : *list) coordinate = description.tracked_index_by_coordinate[coordinate];
  }
  return field;
}

}  // namespace manychain
