// The commands that run no chains: exact, optimize and evaluate.
#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/models/continuous_model.hpp"
#include "host/models/site_model.hpp"
#include "host/runtime/discovery.hpp"
#include "host/runtime/thread_pool.hpp"
#include "manychain/manychain.hpp"

namespace manychain {
namespace {

constexpr double min_reported_entry_count = 1e7;  // about 0.1 seconds

// The exact values of a tracked quantity.
struct TrackedValues {
  double mean;
  double complement;  // of an indicator's mean, which subtraction would lose if it is tiny
  double at_mode;
};

std::vector<TrackedValues> compute_tracked_values(const SiteModel& model, const Solution& solution) {
  std::vector<TrackedValues> tracked;
  for (const double at_mode : model.compute_measures(solution.mode))
    tracked.push_back({solution.measures[tracked.size()], no_value, at_mode});
  const double* marginal = solution.marginals.data();
  for (std::uint32_t site = 0; marginal != nullptr && site < model.get_site_count();
       marginal += model.get_cardinality(site++)) {
    const std::uint32_t values = model.get_cardinality(site);
    for (std::uint32_t value = values - kernels::count_indicators(values); value < values; ++value)
      tracked.push_back({marginal[value], marginal[0], solution.mode[site] == value ? 1.0 : 0.0});
  }
  return tracked;
}

void add_calculation_record(const Model& model, const Stopwatch& stopwatch, Calculation& result) {
  result.model = model.description().name;
  result.facts = model.description().notes.facts;
  const std::vector<std::string>& warnings = model.description().notes.warnings;
  result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
  result.total_seconds = stopwatch.seconds();
}

}  // namespace

ExactResult exact(const Model& model, const ExactOptions& options) {
  const Stopwatch stopwatch;
  const auto* const discrete = dynamic_cast<const SiteModel*>(&model);
  if (discrete == nullptr) {
    throw InputError(
        fmt::format("exact serves the discrete models network, uai and potts, not {}; use {} for estimates",
                    model.description().name, format_command("sample")));
  }
  if (options.memory_limit && !(*options.memory_limit > 0))
    throw InputError(format_option("memory_limit") + " must be a positive number of MB");
  ThreadPool workers(choose_thread_count(options.threads));
  Monitor monitor({.on_progress = options.on_progress, .stop = options.stop});
  std::string tree_cost;
  const auto report_plan = [&](const std::string& cost, double entry_count) {
    tree_cost = cost;
    if (options.on_plan && entry_count >= min_reported_entry_count)
      options.on_plan("the junction tree takes " + cost);
  };
  const Solution solution =
      discrete->solve({workers, monitor, get_tree_memory_limit(options.memory_limit), report_plan});
  const std::vector<TrackedValues> tracked = compute_tracked_values(*discrete, solution);
  ExactResult result;
  result.log_partition = solution.log_partition;
  result.log_probability_of_mode =
      std::min(0.0, discrete->log_density(solution.mode) - solution.log_partition);
  result.mode = discrete->list_named_values(solution.mode);
  result.quantities.reserve(model.description().quantities.size());
  for (const Quantity& quantity : model.description().quantities) {
    const TrackedValues entry = quantity.tracked ? tracked[*quantity.tracked] : TrackedValues{0, 0, 0};
    result.quantities.push_back({quantity.name,
                                 quantity.unit < 0 ? entry.complement : quantity.at(entry.mean),
                                 quantity.at(entry.at_mode)});
    if (std::isnan(entry.mean))
      result.warnings.push_back(fmt::format(
          "{} is left out, as it takes a pass over the tables for every two vertices; {} estimates it.",
          quantity.name, format_command("sample")));
  }
  add_calculation_record(model, stopwatch, result);
  result.facts.push_back({"junction tree", tree_cost});
  return result;
}

OptimizeResult optimize(const Model& model, const OptimizeOptions& options) {
  const Stopwatch stopwatch;
  if (!(options.time_limit > 0))
    throw InputError(format_option("time_limit") + " must be a positive number of seconds");
  OptimizeResult result;
  try {
    result = model.find_mode(options);
  } catch (const TimeLimitExceeded&) {
    result.converged = false;
    result.warnings.emplace_back(
        fmt::format("the time ran out before the mode was found; raise {}.", format_option("time_limit")));
    for (const Quantity& quantity : model.description().quantities)
      result.estimates.push_back({quantity.name});
  }
  add_calculation_record(model, stopwatch, result);
  return result;
}

EvaluateResult evaluate(const Model& model, const std::vector<std::vector<double>>& points) {
  const Monitor monitor;
  const ModelDescription& description = model.description();
  const auto* const continuous = dynamic_cast<const ContinuousModel*>(&model);
  if (continuous == nullptr) {
    throw InputError(fmt::format("{} serves probit, logit, gaussian and .hpp models, not {}",
                                 format_command("evaluate"), description.name));
  }
  EvaluateResult result;
  for (std::uint32_t j = 0; j < description.dimension; ++j) {
    const std::vector<std::uint32_t>& indices = description.tracked_index_by_coordinate;
    result.parameters.push_back(description.quantities[indices.empty() ? j : indices[j]].name);
  }
  // The last row is the origin, which gives the constant that the module omits.
  const Eigen::Index point_count = std::ssize(points);
  Eigen::MatrixXd positions = Eigen::MatrixXd::Zero(point_count + 1, description.dimension);
  for (const auto& [row, point] : std::views::enumerate(points)) {
    if (point.size() != description.dimension) {
      throw InputError(fmt::format("point {} has size {}, but the model's dimension is {}: {}", row + 1,
                                   point.size(), description.dimension, format_list(result.parameters, 10)));
    }
    positions.row(row) = Eigen::RowVectorXd::Map(point.data(), positions.cols());
  }
  const Evaluations evaluations = continuous->make_evaluator(monitor).evaluate(positions);
  const std::optional<double> origin_log_density = continuous->get_origin_log_density();
  const double offset = origin_log_density ? *origin_log_density - evaluations.log_densities[point_count] : 0;
  for (const auto& [row, point] : std::views::enumerate(points)) {
    EvaluatedPoint& evaluated =
        result.points.emplace_back(point, no_value, std::vector(point.size(), no_value));
    if (!std::isfinite(evaluations.log_densities[row]) || !positions.row(row).allFinite()) continue;
    evaluated.log_density = evaluations.log_densities[row] + offset;
    const auto gradient = evaluations.gradients.row(row).array();
    Eigen::RowVectorXd::Map(evaluated.gradient.data(), gradient.size()) =
        gradient.isFinite().select(gradient, no_value);
  }
  add_calculation_record(model, monitor, result);
  return result;
}

}  // namespace manychain
