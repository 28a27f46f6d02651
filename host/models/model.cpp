#include "host/models/model.hpp"

#include <algorithm>

#include "host/io/archive.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

void require_kernels(const ModelDescription& model) {
  if (model.module.empty())
    throw InputError("the " + model.name + " model has no kernels; optimize finds its mode");
}

}  // namespace

void serialize(Archive& archive, Metric& metric) {
  const auto flatten = [](const auto& matrix) {
    return std::vector<double>(matrix.data(), matrix.data() + matrix.size());
  };
  const std::vector<double> centre = archive.exchange("centre", flatten(metric.centre));
  const std::vector<double> scale = archive.exchange("scale", flatten(metric.scale));
  std::vector<double> basis = flatten(metric.basis);
  std::vector<double> basis_scales = flatten(metric.basis_scales);
  archive.serialize_optional("basis", basis);
  archive.serialize_optional("basis_scales", basis_scales);
  if (!archive.is_reading() || centre.empty()) return;
  const auto dimension = std::ssize(centre);
  const auto rank = std::ssize(basis_scales);
  archive.require(std::ssize(scale) == dimension || std::ssize(scale) == dimension * dimension, "scale");
  archive.require(std::ssize(basis) == dimension * rank, "basis");
  metric = Metric({Eigen::VectorXd::Map(centre.data(), dimension),
                   Eigen::MatrixXd::Map(scale.data(), dimension, std::ssize(scale) / dimension)});
  metric.basis = Eigen::MatrixXd::Map(basis.data(), dimension, rank);
  metric.basis_scales = Eigen::VectorXd::Map(basis_scales.data(), rank);
}

void serialize(Archive& archive, Coordinates& coordinates) {
  archive("offsets", coordinates.offsets);
  archive("units", coordinates.units);
  archive("metric", coordinates.metric);
  archive.serialize_optional("ladder", coordinates.ladder);
}

void Ladder::serialize(Archive& archive) {
  archive("inverse_temperatures", inverse_temperatures);
  archive("log_ratio_guesses", log_ratio_guesses);
  archive("reference_means", reference_means);
  archive("reference_sds", reference_sds);
  archive("scales", scales);
  archive("jump_maps", jump_maps);
  archive("jump_log_determinants", jump_log_determinants);
  archive.require(jump_maps.size() ==
                      2 * jump_log_determinants.size() * (reference_sds.size() + 1) * reference_sds.size(),
                  "jump_maps");
  archive("log_partition_offset", log_partition_offset);
  archive.require(log_ratio_guesses.size() == inverse_temperatures.size() &&
                  reference_sds.size() == reference_means.size() &&
                  scales.size() == inverse_temperatures.size() * reference_sds.size());
}

std::optional<DeviceSampler> Model::load_evaluator(DeviceModel uploaded, const Device& device,
                                                   Precision precision) const {
  const kernels::Module module = load_module(device, precision, SamplerSet::standard);
  if (module.evaluator == nullptr) return std::nullopt;
  return DeviceSampler{module.evaluator, module.group_width, std::move(uploaded)};
}

bool has_indicators(const std::vector<Quantity>& quantities, std::uint32_t measured_count) {
  return std::ranges::any_of(quantities,
                             [&](const Quantity& quantity) { return quantity.tracked >= measured_count; });
}

void apply_coordinates(const Coordinates& coordinates, std::vector<Quantity>& quantities) {
  for (Quantity& quantity : quantities) {
    if (!quantity.tracked || *quantity.tracked >= coordinates.offsets.size()) continue;
    quantity.offset = coordinates.offsets[*quantity.tracked];
    quantity.unit = coordinates.units[*quantity.tracked];
  }
}

Coordinates Model::get_plain_coordinates() const {
  Coordinates plain{std::vector<double>(description_.measured_count),
                    std::vector<double>(description_.measured_count, 1)};
  for (const Quantity& quantity : description_.quantities) {
    if (!quantity.tracked || *quantity.tracked >= description_.measured_count) continue;
    plain.offsets[*quantity.tracked] = quantity.offset;
    plain.units[*quantity.tracked] = quantity.unit;
  }
  return plain;
}

std::vector<std::string> Model::get_parameter_names() const {
  std::vector<std::string> names(description_.dimension);
  for (std::size_t j = 0; j < names.size(); ++j) names[j] = description_.quantities[j].name;
  return names;
}

OptimizeResult Model::find_mode(const OptimizeOptions& /*options*/) const {
  throw InputError("optimize serves probit, logit and missing-covariates, not " + description_.name +
                   "; exact gives the most probable state of a discrete model");
}

kernels::Module Model::load_module(const Device& device, Precision /*precision*/,
                                   SamplerSet /*samplers*/) const {
  require_kernels(description_);
  return device.load_module(description_.module);
}

ModuleRecipe Model::get_recipe(Precision /*precision*/) const {
  static const std::map<std::string, ModuleRecipe> built_in{MANYCHAIN_MODEL_RECIPES};
  require_kernels(description_);
  return built_in.at(description_.module);
}

}  // namespace manychain
