#include "host/samplers/continuous_sampler.hpp"

#include <algorithm>
#include <cmath>

namespace manychain {
namespace {

constexpr int max_support_halvings = 30;

// A chain cannot leave a start at which the density is not finite, so such starts move towards the best one.
void move_starts_into_support(const Model& model, const Preparation& preparation, PreparedSampler& prepared) {
  Eigen::MatrixXd points(prepared.starts.size(), prepared.starts.front().size());
  for (Eigen::Index row = 0; row < points.rows(); ++row)
    points.row(row) = Eigen::RowVectorXd::Map(prepared.starts[row].data(), points.cols());
  const BatchShape shape{{preparation.superchain_count, 1},
                         {.measured_count = model.description().measured_count},
                         0,
                         0,
                         preparation.precision};
  ChainBatch evaluator(
      preparation.device,
      model.load_evaluator(prepared.sampler.model, preparation.device, preparation.precision).value(), shape,
      {Start()});
  for (int halving = 0; halving < max_support_halvings; ++halving) {
    const Evaluations evaluations = evaluate_at(evaluator, points);
    const std::optional<Eigen::Index> best = evaluations.find_best_row();
    if (!best || (evaluations.log_densities.allFinite() && evaluations.gradients.allFinite())) break;
    for (Eigen::Index row = 0; row < points.rows(); ++row) {
      if (!evaluations.is_finite_at(row)) points.row(row) = (points.row(row) + points.row(*best)) / 2;
    }
    preparation.monitor.check();
  }
  for (Eigen::Index row = 0; row < points.rows(); ++row)
    Eigen::RowVectorXd::Map(prepared.starts[row].data(), points.cols()) = points.row(row);
}

}  // namespace

ContinuousSampler::ContinuousSampler(const SamplerArguments& arguments)
    : Sampler(arguments), continuous_model_(dynamic_cast<const ContinuousModel&>(arguments.model)) {}

PreparedSampler ContinuousSampler::prepare(const Preparation& preparation) const {
  const ContinuousModel& model = continuous_model_;
  const std::shared_ptr<const Approximation> approximation =
      model.get_approximation({preparation.seed, preparation.skips_adaptation}, preparation.monitor);
  const std::vector<Metric>& modes = approximation->modes;
  Coordinates initial = approximation->reported;
  initial.metric = choose_metric(modes[0], preparation.monitor);
  Adaptation adaptation(model, std::move(initial), preparation);
  const DeviceSampler loaded = load(preparation.device, preparation.precision);
  adaptation.sampler.entry = loaded.entry;
  adaptation.sampler.group_width = loaded.group_width;
  run_schedule(make_schedule(adaptation), adaptation);

  PreparedSampler prepared{adaptation.sampler, overdisperse(get_draws(adaptation, modes[0]), preparation),
                           std::move(adaptation.coordinates)};
  Coordinates& coordinates = prepared.coordinates;
  if (auto adapted =
          model.choose_adapted_units(coordinates.metric, preparation.precision, preparation.monitor)) {
    coordinates.offsets = std::move(adapted->offsets);
    coordinates.units = std::move(adapted->units);
    prepared.sampler.model = upload(coordinates, preparation.device, preparation.precision);
  }
  if (model.description().needs_compiler && !preparation.skips_adaptation)
    move_starts_into_support(model, preparation, prepared);
  for (std::size_t k = 1; k < prepared.starts.size() && modes.size() > 1; k += 4) {
    const Eigen::RowVectorXd start =
        coordinates.metric.whiten(modes[1 + k / 4 % (modes.size() - 1)].centre.transpose());
    prepared.starts[k].assign(start.begin(), start.end());
  }
  return prepared;
}

Start ContinuousSampler::make_start(const std::vector<double>& point, const Coordinates& coordinates) const {
  const Eigen::RowVectorXd whitened =
      continuous_model_.whiten(coordinates.metric, Eigen::RowVectorXd::Map(point.data(), std::ssize(point)));
  return {whitened.begin(), whitened.end()};
}

DeviceModel ContinuousSampler::upload(const Coordinates& coordinates, const Device& device,
                                      Precision precision) const {
  const Metric& metric = coordinates.metric;
  const std::uint32_t dimension = get_model().description().dimension;
  if (continuous_model_.get_metric_support() != MetricSupport::none && metric.centre.size() != dimension) {
    throw std::invalid_argument("metric dimension " + std::to_string(metric.centre.size()) +
                                " does not match model dimension " + std::to_string(dimension));
  }
  return continuous_model_.upload(coordinates, device, precision, Monitor());
}

std::string ContinuousSampler::explain_slow_mixing(const std::vector<std::uint32_t>& tracked) const {
  const MixingObstacle obstacle = get_model().find_obstacle(tracked);
  if (obstacle.is_multimodality) return Sampler::explain_slow_mixing(tracked);
  return obstacle.cause + (obstacle.cause.empty() ? "" : " ") +
         "Try the default kernel, hmc with no options.";
}

std::optional<double> ContinuousSampler::get_fixed_step_size(std::optional<double> requested,
                                                             const Preparation& preparation) const {
  if (preparation.skips_adaptation) return 0.3 / std::sqrt(get_model().description().dimension);
  return requested;
}

double get_max_entry_step_size(const Model& model) {
  return std::min(1.5 * std::pow(model.description().dimension, -0.25), 0.95);
}

std::optional<double> read_step_size(OptionReader& options) {
  return options.read_number("step-size", 1e-12, 1e6);
}

std::vector<Start> overdisperse(const Eigen::MatrixXd& draws, const Preparation& preparation) {
  const Eigen::RowVectorXd centre = draws.colwise().mean();
  std::vector<Start> starts;
  for (Eigen::Index row = draws.rows() - preparation.superchain_count; row < draws.rows(); ++row) {
    const Eigen::RowVectorXd start = centre + overdispersion * (draws.row(row) - centre);
    starts.emplace_back(start.begin(), start.end());
  }
  return starts;
}

}  // namespace manychain
