// Parallel tempering on a continuous model, towards a normal reference that covers every known mode.
#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <ranges>

#include "host/models/continuous_model.hpp"
#include "host/samplers/continuous_sampler.hpp"
#include "host/samplers/ladder_sampler.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;

// The reference's sds over those of the modes. Only a density that is not log-concave can have other modes.
constexpr double log_concave_widening = 1.5;
constexpr double mode_widening = 5;
constexpr std::uint32_t min_survey_draw_count = 128;

// The known modes, in the coordinates that the chains move in.
struct ModeExtent {
  ArrayXd low;  // of their centres
  ArrayXd high;
  ArrayXd max_sds;
  ArrayXd min_conditional_sds;
};

// An affine map of rows: the image of each unit vector relative to that of the origin, and then the origin's.
MatrixXd tabulate_map(Eigen::Index dimension, const std::function<MatrixXd(MatrixXd)>& map) {
  MatrixXd images = map(MatrixXd::Identity(dimension + 1, dimension));
  images.topRows(dimension).rowwise() -= images.row(dimension).eval();
  return images;
}

// From the coordinates that `from` whitens to those of `to`.
MatrixXd convert_points(const Metric& from, const Metric& to, MatrixXd points) {
  return to.whiten(from.apply(std::move(points)));
}

void add_mode_jumps(const std::vector<Metric>& modes, const Metric& metric, Eigen::Index dimension,
                    Ladder& ladder) {
  if (dimension > max_dense_dimension) return;
  for (const Metric& mode : std::span(modes).subspan(1)) {
    for (const auto& [from, to] : {std::pair{&modes.front(), &mode}, {&mode, &modes.front()}}) {
      const MatrixXd images = tabulate_map(dimension, [&](MatrixXd points) {
        return convert_points(*to, metric, convert_points(metric, *from, std::move(points)));
      });
      ladder.jump_maps.append_range(std::span(images.data(), images.size()));
    }
    ladder.jump_log_determinants.push_back(mode.compute_log_determinant() -
                                           modes.front().compute_log_determinant());
  }
}

// `metric` must have been fitted to the first mode.
ModeExtent measure_modes(const std::vector<Metric>& modes, const Metric& metric, Eigen::Index dimension) {
  ModeExtent extent{ArrayXd::Zero(dimension), ArrayXd::Zero(dimension), ArrayXd::Ones(dimension),
                    ArrayXd::Ones(dimension)};
  for (const Metric& mode : std::span(modes).subspan(1)) {
    const MatrixXd factor = tabulate_map(dimension, std::bind_front(convert_points, mode, metric));
    const MatrixXd inverse = tabulate_map(dimension, std::bind_front(convert_points, metric, mode));
    extent.low = extent.low.min(factor.row(dimension).transpose().array());
    extent.high = extent.high.max(factor.row(dimension).transpose().array());
    extent.max_sds = extent.max_sds.max(factor.topRows(dimension).colwise().norm().transpose().array());
    extent.min_conditional_sds =
        extent.min_conditional_sds.min(inverse.topRows(dimension).rowwise().norm().array().inverse());
  }
  return extent;
}

class ContinuousLadder final : public LadderSampler {
 public:
  explicit ContinuousLadder(const SamplerArguments& arguments)
      : LadderSampler(arguments, 4 * std::sqrt(arguments.model.description().dimension)),
        continuous_model_(dynamic_cast<const ContinuousModel&>(arguments.model)) {
    traits_.may_mix_only_by_swaps = !get_inner().get_traits().is_step_size_adapted;
    if (get_model().description().is_log_concave && traits_.may_mix_only_by_swaps)
      surveyor_ = make_sampler(get_model(), list_samplers(get_model(), arguments.cpu).front(), arguments.cpu);
  }

  static std::vector<DefaultProposal> propose_defaults(const DefaultContext& context) {
    if (context.model.description().is_log_concave) return {};
    const auto& model = dynamic_cast<const ContinuousModel&>(context.model);
    const std::size_t mode_count = model.get_approximation({context.seed}, context.monitor)->modes.size();
    if (mode_count == 1) return {};
    return {{DefaultRole::fallback, "", fmt::format("the posterior has {} modes or more", mode_count)}};
  }

  PreparedSampler prepare(const Preparation& preparation) const override {
    Preparation inner_preparation = preparation;
    inner_preparation.may_retry = false;  // the surrogate fits only the target
    PreparedSampler prepared = get_inner().prepare(inner_preparation);
    prepared.sampler.model = upload_inner(prepared.coordinates, preparation.device, preparation.precision);
    const ModelDescription& model = get_model().description();
    const std::shared_ptr<const Approximation> approximation = continuous_model_.get_approximation(
        {preparation.seed, preparation.skips_adaptation}, preparation.monitor);
    const ModeExtent modes =
        surveyor_ ? survey_target(prepared, inner_preparation)
                  : measure_modes(approximation->modes, prepared.coordinates.metric, model.dimension);
    const double widening = model.is_log_concave ? log_concave_widening : mode_widening;
    const ArrayXd sds =
        ((widening * modes.max_sds).square() + (0.6 * (modes.high - modes.low)).square()).sqrt();
    Ladder& ladder = prepared.coordinates.ladder;
    ladder.reference_means.assign_range(ArrayXd((modes.low + modes.high) / 2));
    ladder.reference_sds.assign_range(sds);
    add_mode_jumps(approximation->modes, prepared.coordinates.metric, model.dimension, ladder);

    // A user's step size holds at the target, and is only scaled for the other levels.
    const bool adapts_steps = !get_spec().options.contains("step-size");
    const ArrayXd target_precisions =
        adapts_steps ? ArrayXd(modes.min_conditional_sds.pow(-2)) : ArrayXd::Ones(model.dimension);
    const auto set_scales = [&](Ladder& tuned, const std::vector<double>& step_factors) {
      tuned.scales.clear();
      for (const auto [level, factor] : std::views::zip(tuned.inverse_temperatures, step_factors))
        tuned.scales.append_range(ArrayXd((adapts_steps ? factor : 1) *
                                          (level * target_precisions + (1 - level) / sds.square()).rsqrt()));
    };
    add_tuned_ladder(prepared, 0.5 / (target_precisions * sds.square()).maxCoeff(), preparation, set_scales);
    ladder.log_partition_offset = (sds * std::sqrt(2 * std::numbers::pi)).log().sum() +
                                  compute_log_density_offset(prepared, preparation);
    return prepared;
  }

  SamplerParameters halve_step_size(const SamplerParameters& parameters) const override {
    return get_inner().halve_step_size(parameters);
  }

  std::optional<SamplerParameters> get_probe_parameters(const SamplerParameters& parameters) const override {
    return get_inner().get_probe_parameters(parameters);
  }

  void report_parameters(const SamplerParameters& parameters, KernelRun& run) const override {
    get_inner().report_parameters(parameters, run);
    run.uses_reduced_force = false;
  }

 private:
  // Moves the starts to the surveyor's draws. Round trips would hide a slow inner sampler's failure to reach
  // a tail that the reference lacks, so each sd is increased by the distance from the mode to the mean, which
  // measures skew.
  ModeExtent survey_target(PreparedSampler& prepared, const Preparation& preparation) const {
    Preparation survey_preparation = preparation;
    survey_preparation.superchain_count = std::max(preparation.superchain_count, min_survey_draw_count);
    const PreparedSampler survey = surveyor_->prepare(survey_preparation);
    MatrixXd starts(survey.starts.size(), survey.starts.front().size());
    for (const auto& [row, start] : std::views::enumerate(survey.starts))
      starts.row(row) = Eigen::RowVectorXd::Map(start.data(), starts.cols());
    starts = convert_points(survey.coordinates.metric, prepared.coordinates.metric, std::move(starts));
    const Eigen::RowVectorXd mean = starts.colwise().mean();
    const MatrixXd deviations = (starts.rowwise() - mean) / overdispersion;
    // Unlike overdispersed starts, draws include the states that the reference seldom proposes.
    for (const auto& [row, start] : std::views::enumerate(prepared.starts))
      Eigen::RowVectorXd::Map(start.data(), starts.cols()) = mean + deviations.row(row);
    const ArrayXd sds = deviations.array().square().colwise().mean().sqrt().transpose();
    return {mean.transpose(), mean.transpose(), sds + mean.transpose().array().abs(),
            ArrayXd::Ones(starts.cols())};
  }

  // A ladder has no size classes, which on a GPU take their data in another form.
  DeviceModel upload_inner(const Coordinates& coordinates, const Device& device,
                           Precision precision) const override {
    Device portable_device = device;
    portable_device.has_size_classes = false;
    return get_inner().upload(coordinates, portable_device, precision);
  }

  // The model's log density in the chains' coordinates, less the one that its module computes.
  double compute_log_density_offset(const PreparedSampler& prepared, const Preparation& preparation) const {
    const Metric& metric = prepared.coordinates.metric;
    const double log_volume =
        get_inner().get_traits().is_whitened ? continuous_model_.compute_log_volume(metric) : 0;
    const std::optional<double> origin_log_density = continuous_model_.get_origin_log_density();
    if (!origin_log_density || preparation.skips_adaptation) return log_volume;
    const ModelDescription& model = get_model().description();
    MatrixXd points = MatrixXd::Zero(2, model.dimension);
    const BatchShape shape{{1, 1}, {.measured_count = model.measured_count}, 0, 0, preparation.precision};
    ChainBatch origin(preparation.device, prepared.sampler, shape, {Start()});
    origin.launch(0);
    const double module_log_density =
        origin.read_states(origin.get_observed_slot_count())(0, origin.get_state_layout().log_density_slot);
    if (!metric.is_identity()) points.row(0) = metric.centre;
    const Evaluations plain = continuous_model_.make_evaluator(preparation.monitor).evaluate(points);
    return log_volume + *origin_log_density + plain.log_densities[0] - plain.log_densities[1] -
           module_log_density;
  }

  const ContinuousModel& continuous_model_;
  SamplerPointer surveyor_;  // the model's default sampler, if the inner one may move slowly
};

const SamplerRegistration<ContinuousLadder> continuous_ladder_registration("continuous-ladder");

}  // namespace
}  // namespace manychain
