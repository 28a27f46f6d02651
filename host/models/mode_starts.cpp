#include "host/models/mode_starts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "manychain/results.hpp"

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr Index near_start_count = 32;
constexpr Index far_radius_count = 16;
constexpr int hinted_candidate_count = 384;
constexpr std::size_t hinted_start_count = 16;
constexpr double max_bounded_offset = 25;  // a factor of 7e10 in the parameter

}  // namespace

MatrixXd draw_near_starts(Index dimension, RandomSource& random) {
  MatrixXd starts = MatrixXd::Zero(near_start_count, dimension);
  for (Index row = 1; row < starts.rows(); ++row) {
    for (double& coordinate : starts.row(row))
      coordinate = random.normal() * std::ldexp(0.5, static_cast<int>(row % 4));
  }
  return starts;
}

// Each radius has three starts: two opposite ones, and one along an axis.
MatrixXd draw_far_starts(const VectorXd& centre, const VectorXd& sds, const SearchHints& hints,
                         RandomSource& random) {
  MatrixXd offsets = MatrixXd::Zero(3 * far_radius_count, centre.size());
  for (Index k = 0; k < far_radius_count; ++k) {
    // Half of the radii are below 2^11. The others also exceed 1 in coordinates with a tiny sd.
    const double fraction = (static_cast<double>(k) + random.uniform()) / far_radius_count;
    const double radius = std::exp2(1 + 39 * fraction * fraction);
    const auto draw_offset = [&](Index j) {
      const double scale =
          fraction < 0.5 ? sds[j] : sds[j] * std::pow(std::max(1.0, 1 / sds[j]), 2 * fraction - 1);
      const double offset = radius * scale * random.normal();
      return hints.is_bounded[j] ? std::fmod(offset, max_bounded_offset) : offset;
    };
    for (Index j = 0; j < centre.size(); ++j) offsets(3 * k, j) = draw_offset(j);
    offsets.row(3 * k + 1) = -offsets.row(3 * k);
    const Index axis = random.below(centre.size());
    offsets(3 * k + 2, axis) = draw_offset(axis);
  }
  return offsets.rowwise() + centre.transpose();
}

MatrixXd select_hinted_starts(const VectorXd& centre, const SearchHints& hints, BatchEvaluator& evaluator,
                              RandomSource& random) {
  if (hints.prior_locations.empty() && hints.data.empty()) return {0, centre.size()};
  const auto draw_constant = [&] {
    const bool takes_data = hints.prior_locations.empty() || (!hints.data.empty() && random.below(4) == 0);
    const std::span<const double> pool = takes_data ? hints.data : std::span(hints.prior_locations);
    return pool[random.below(pool.size())];
  };
  std::set<std::vector<double>> distinct;
  const auto add_candidate = [&](auto get_constant) {
    std::vector<double> point(centre.begin(), centre.end());
    for (std::size_t j = 0; j < point.size(); ++j) {
      const double constant = get_constant(j);
      const double coordinate = hints.is_bounded[j] ? std::log(std::abs(constant)) : constant;
      if (std::isfinite(coordinate)) point[j] = coordinate;
    }
    distinct.insert(std::move(point));
  };
  for (int k = 0; k < hinted_candidate_count / 3; ++k) {
    const double shared = draw_constant();
    const std::size_t axis = random.below(centre.size());
    add_candidate([&](std::size_t j) { return j == axis ? shared : no_value; });
    add_candidate([&](std::size_t /*j*/) { return shared; });
    add_candidate([&](std::size_t /*j*/) { return draw_constant(); });
  }
  const auto& locations = hints.locations_by_coordinate;
  const std::size_t component_count = std::ranges::max(locations | std::views::transform(std::ranges::size));
  for (std::size_t k = 0; k < component_count; ++k)
    add_candidate([&](std::size_t j) { return k < locations[j].size() ? locations[j][k] : no_value; });
  MatrixXd candidates(distinct.size(), centre.size());
  for (Index row = 0; const std::vector<double>& point : distinct)
    candidates.row(row++) = VectorXd::Map(point.data(), centre.size());

  const VectorXd log_densities = evaluator.evaluate(candidates).log_densities;
  std::vector<Index> rows(distinct.size());
  std::ranges::iota(rows, 0);
  std::erase_if(rows, [&](Index row) { return !std::isfinite(log_densities[row]); });
  std::ranges::stable_sort(rows, std::greater(), [&](Index row) { return log_densities[row]; });
  rows.resize(std::min(rows.size(), hinted_start_count));
  return candidates(rows, Eigen::seqN(0, centre.size()));
}

}  // namespace manychain
