#include "host/models/user_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "host/compiler/declared.hpp"
#include "host/compiler/module_cache.hpp"
#include "host/core/digest.hpp"
#include "host/core/text.hpp"
#include "host/models/inverse_constraints.hpp"
#include "host/models/modes.hpp"
#include "host/models/units.hpp"
#include "host/runtime/discovery.hpp"
#include "host/runtime/module_loader.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;

constexpr double gradient_tolerance = 1e-6;

class UserModel final : public ContinuousModel {
 public:
  UserModel(UserSource header, const NamedData& data, const OwnModelOptions& options,
            ModuleFinder find_module)
      : source_(std::move(header)),
        find_module_(std::move(find_module)),
        instruction_set_(options.instruction_set),
        thread_count_(options.threads) {
    const Device cpu = open_cpu(instruction_set_, thread_count_);
    description_.name = source_.path.string();
    description_.precision = Precision::full_double;
    description_.needs_compiler = true;
    description_.has_all_moments = false;
    describe_ = reinterpret_cast<decltype(describe_)>(find_module_symbol(
        get_module_path(cpu, Precision::full_double, SamplerSet::standard), "manychain_describe"));
    declared_ = run_declarations(describe_, data, description_.name);
    is_by_hand_ = options.hand_gradient && declared_.has_hand_gradient;
    describe_quantities(data);
    for (const std::uint32_t value : declared_.value_index_by_coordinate) {
      hints_.is_bounded.push_back(declared_.is_bounded[value]);
      hints_.locations_by_coordinate.push_back(declared_.locations_by_value[value]);
    }
    description_.is_bounded = hints_.is_bounded;
    hints_.prior_locations.assign_range(declared_.locations);
    hints_.data = declared_.numbers;
    RandomSource random(0, get_stream_id(StreamPurpose::pilot_starts));
    near_starts_ = draw_near_starts(description_.dimension, random);
    check_starts();
  }

  MetricSupport get_metric_support() const override { return MetricSupport::applied; }

  DeviceModel upload(const Coordinates& coordinates, const Device& device, Precision /*precision*/,
                     const Monitor& /*monitor*/) const override {
    return upload_with(coordinates, device, is_by_hand_);
  }

  BatchEvaluator make_evaluator(const Monitor& monitor) const override {
    return make_evaluator_with(is_by_hand_, monitor);
  }

  kernels::Module load_module(const Device& device, Precision precision, SamplerSet samplers) const override {
    return open_module(get_module_path(device, precision, samplers));
  }

  std::vector<Setting> settings() const override {
    return {{"data", Digest().add_all(declared_.numbers).hex()},
            {"choice of gradient", is_by_hand_ ? "by hand" : "automatic"}};
  }

  std::vector<std::string> get_parameter_names() const override {
    return {declared_.names.begin(), declared_.names.begin() + declared_.parameter_value_count};
  }

  std::vector<double> unconstrain(std::vector<double> values) const override {
    return invert_constraints(describe_, declared_, values);
  }

  MixingObstacle find_obstacle(const std::vector<std::uint32_t>& /*tracked*/) const override {
    const std::shared_ptr<const Approximation> approximation = get_cached_approximation();
    if (approximation && approximation->modes.size() > 1) {
      return {fmt::format("The posterior has {} modes or more.", approximation->modes.size()),
              "Try the kernel parallel-tempering. If they only swap labels, put the parameters in order.",
              true};
    }
    if (!declared_.centred_parameter) return {};
    return {fmt::format("The prior scale of {} depends on other parameters, which can make a funnel.",
                        declared_.names[*declared_.centred_parameter]),
            "Try the non-centred form: its location plus its scale times a standard parameter."};
  }

  ModuleRecipe get_recipe(Precision precision) const override {
    return {"UserModel", "kernels/compiler/user_model.hpp", source_, {}, precision == Precision::full_double};
  }

 private:
  std::filesystem::path get_module_path(const Device& device, Precision precision,
                                        SamplerSet samplers) const {
    const std::scoped_lock lock(mutex_);
    std::filesystem::path& path = modules_[{device.backend, precision, samplers}];
    if (!path.empty()) return path;
    ModuleRecipe recipe = get_recipe(precision);
    recipe.sampler_set = samplers;
    return path = find_module_(recipe, device);
  }

  void describe_quantities(const NamedData& data) {
    for (const std::string& name : declared_.names)
      description_.quantities.push_back({name, description_.measured_count++});
    description_.dimension = static_cast<std::uint32_t>(declared_.value_index_by_coordinate.size());
    description_.tracked_index_by_coordinate = declared_.value_index_by_coordinate;
    const double passes =
        is_by_hand_ ? 1 : std::ceil(1.0 * description_.dimension / kernels::derivatives_per_pass);
    description_.step_seconds = 10e-9 * passes * declared_.terms;
    if (!declared_.data_names.empty())
      description_.notes.facts.push_back(
          {"data", fmt::format("{}, from {}", format_list(declared_.data_names, 10), data.source)});
    description_.notes.facts.push_back(
        {"parameters", fmt::format("{} free, with {} gradient", description_.dimension,
                                   is_by_hand_ ? "a hand-written" : "an automatic")});
  }

  DeviceModel upload_with(const Coordinates& reported, const Device& device, bool by_hand) const {
    const Eigen::Index dimension = description_.dimension;
    const Metric metric = reported.metric.is_identity()
                              ? Metric({Eigen::VectorXd::Zero(dimension), MatrixXd::Ones(dimension, 1)})
                              : reported.metric;
    std::vector<double> excesses(metric.basis_scales.begin(), metric.basis_scales.end());
    for (double& excess : excesses) excess -= 1;
    const MatrixXd by_rows = metric.scale.transpose();
    std::vector<kernels::ValueTransform> transforms(reported.units.size());
    for (std::size_t q = 0; q < transforms.size(); ++q)
      transforms[q] = {reported.offsets[q], 1 / reported.units[q]};
    DeviceModel model;
    const auto copied = [&](const auto& values) { return model.add_buffer(device, values); };
    model.data = std::make_shared<kernels::UserModelData>(kernels::UserModelData{
        description_.dimension,
        declared_.parameter_value_count,
        description_.measured_count,
        declared_.arena_size,
        static_cast<std::uint32_t>(declared_.blocks.size()),
        copied(declared_.blocks),
        copied(declared_.numbers),
        {copied(declared_.directory), static_cast<std::uint32_t>(declared_.directory.size())},
        by_hand,
        copied(std::vector(metric.centre.begin(), metric.centre.end())),
        copied(std::vector(by_rows.data(), by_rows.data() + by_rows.size())),
        !metric.is_dense(),
        static_cast<std::uint32_t>(metric.basis.cols()),
        copied(std::vector(metric.basis.data(), metric.basis.data() + metric.basis.size())),
        copied(excesses),
        copied(transforms)});
    return model;
  }

  BatchEvaluator make_evaluator_with(bool by_hand, const Monitor& monitor) const {
    const Device cpu = open_cpu(instruction_set_, thread_count_);
    return make_cpu_evaluator(upload_with(get_plain_coordinates(), cpu, by_hand), cpu, monitor);
  }

  void check_starts() const {
    const Monitor monitor;
    const Evaluations starts = make_evaluator(monitor).evaluate(near_starts_);
    if (is_by_hand_) check_gradient(starts, monitor);
    if (starts.find_best_row()) return;
    if (!declared_.invalid_argument.empty())
      throw InputError(fmt::format("{}: {}", description_.name, declared_.invalid_argument));
    const bool has_infinite_data =
        std::ranges::any_of(declared_.numbers, [](double x) { return std::isinf(x); });
    throw InputError(fmt::format(
        "{}: the log density or its gradient is not finite at any of {} starting points. {}",
        description_.name, near_starts_.rows(),
        has_infinite_data ? "Some of the data are infinite"
                          : "Declare the bounds of each parameter, and check that the data are in range"));
  }

  Approximation approximate(const SearchRequest& request, const Monitor& monitor) const override {
    BatchEvaluator evaluator = make_evaluator(monitor);
    std::vector<AffineTransform> modes = find_modes(evaluator, near_starts_, hints_, request);
    if (is_by_hand_) {
      const MatrixXd nearby =
          (near_starts_ * modes[0].scale.transpose()).rowwise() + modes[0].centre.transpose();
      check_gradient(evaluator.evaluate(nearby), monitor);
    }
    Approximation approximation{{}, get_plain_coordinates()};
    for (AffineTransform& mode : modes) approximation.modes.emplace_back(std::move(mode));
    return approximation;
  }

  std::optional<Coordinates> choose_adapted_units(const Metric& metric, Precision precision,
                                                  const Monitor& monitor) const override {
    BatchEvaluator evaluator = make_evaluator(monitor);
    return choose_units(metric, precision, evaluator);
  }

  void check_gradient(const Evaluations& by_hand, const Monitor& monitor) const {
    const Evaluations truth = make_evaluator_with(false, monitor).evaluate(by_hand.positions);
    for (Index point = 0; point < truth.gradients.rows(); ++point) {
      const auto expected = truth.gradients.row(point).array();
      if (!std::isfinite(truth.log_densities[point]) || !expected.allFinite()) continue;
      const double rounding = 1e-9 * (expected.abs().maxCoeff() + std::abs(truth.log_densities[point]));
      for (Index j = 0; j < expected.size(); ++j) {
        if (std::abs(by_hand.gradients(point, j) - expected[j]) <=
            gradient_tolerance * std::abs(expected[j]) + rounding)
          continue;
        throw InputError(
            fmt::format("{}: the hand-written gradient is wrong in {}: at {:.6g} it gives a slope of {:.8g} "
                        "on the unconstrained scale, and log_density has {:.8g}",
                        description_.name, declared_.names[declared_.value_index_by_coordinate[j]],
                        truth.quantities(point, declared_.value_index_by_coordinate[j]),
                        by_hand.gradients(point, j), expected[j]));
      }
    }
  }

  UserSource source_;
  ModuleFinder find_module_;
  std::optional<std::string> instruction_set_;
  std::optional<std::uint32_t> thread_count_;
  decltype(&manychain_describe) describe_ = nullptr;
  ModelDeclarations declared_;
  bool is_by_hand_ = false;
  SearchHints hints_;
  MatrixXd near_starts_;  // the same in every run, so that a model is valid for all seeds or for none
  mutable std::mutex mutex_;
  mutable std::map<std::tuple<std::string, Precision, SamplerSet>, std::filesystem::path> modules_;
};

ModelPointer compile_and_load(const std::string& header, const NamedData& data,
                              const OwnModelOptions& options) {
  return load_user_model(UserSource::read(header), data, options,
                         [notify = options.on_compile](const ModuleRecipe& recipe, const Device& device) {
                           return get_cached_module(recipe, device, notify);
                         });
}

}  // namespace

ModelPointer load_user_model(UserSource header, const NamedData& data, const OwnModelOptions& options,
                             ModuleFinder find_module) {
  return std::make_shared<UserModel>(std::move(header), data, options, std::move(find_module));
}

ModelPointer make_own_model(const std::string& header, ModelData data, const OwnModelOptions& options) {
  for (const auto& [name, array] : data) {
    if (std::ranges::fold_left(array.shape, std::size_t{1}, std::multiplies()) != array.values.size())
      throw InputError("the shape of " + quote(name) + " does not fit its number of values");
  }
  return compile_and_load(header, {"the data", std::move(data)}, options);
}

ModelPointer read_own_model(const std::string& header, std::optional<Source> json,
                            const OwnModelOptions& options) {
  return compile_and_load(
      header, json ? parse_json_data(read_text(*json), get_source_name(*json)) : NamedData(), options);
}

}  // namespace manychain
