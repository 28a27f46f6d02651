#include "host/models/initial_points.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/models/continuous_model.hpp"

namespace manychain {
namespace {

// Looks up parameters by their own names, and by the names of their arrays.
class ParameterIndex {
 public:
  explicit ParameterIndex(std::vector<std::string> names) : names_(std::move(names)) {
    for (std::size_t index = 0; index < names_.size(); ++index) elements_.emplace(names_[index], index);
    for (std::size_t index = 0; index < names_.size(); ++index) {
      const std::string_view stem = std::string_view(names_[index]).substr(0, names_[index].find('['));
      if (!elements_.contains(stem)) arrays_[stem].push_back(index);
    }
  }

  // Returns one value for each parameter.
  std::vector<double> flatten(const ModelData& data) const {
    std::vector<std::optional<double>> entries(names_.size());
    for (const auto& [name, array] : data) {
      if (array.values.empty()) continue;  // a parameter may have size 0
      const std::span<const std::size_t> indices = find_indices(name);
      require_shape(name, array, indices.size());
      for (const auto& [index, value] : std::views::zip(indices, array.values)) {
        if (std::exchange(entries[index], value)) throw InputError(quote(names_[index]) + " is given twice");
        require_inside(names_[index], value, -infinity, infinity);
      }
    }
    std::vector<std::string> missing_names;
    std::vector<double> values;
    for (const auto& [name, entry] : std::views::zip(names_, entries)) {
      if (!entry) missing_names.push_back(quote(name));
      values.push_back(entry.value_or(no_value));
    }
    if (!missing_names.empty()) throw InputError("a value is missing for " + format_list(missing_names, 5));
    return values;
  }

 private:
  std::span<const std::size_t> find_indices(const std::string& name) const {
    if (const auto element = elements_.find(name); element != elements_.end()) return {&element->second, 1};
    if (const auto array = arrays_.find(name); array != arrays_.end()) return array->second;
    std::vector<std::string> choices;
    choices.reserve(arrays_.size() + names_.size());
    for (const auto& entry : arrays_) choices.emplace_back(entry.first);
    choices.append_range(names_);
    throw InputError(describe_unknown_name("parameter", name, choices));
  }

  // R writes a number as an array of one, so extents of 1 are ignored.
  static void require_shape(const std::string& name, const DataArray& array, std::size_t expected_size) {
    const auto rank = std::ranges::count_if(array.shape, [](std::size_t extent) { return extent != 1; });
    if (rank <= 1 && array.values.size() == expected_size) return;
    throw InputError(fmt::format(
        "{} has size {}, but the model expects {}", quote(name),
        rank > 1 ? fmt::to_string(fmt::join(array.shape, " x ")) : fmt::to_string(array.values.size()),
        expected_size == 1 ? "one number" : fmt::format("a list of {}", expected_size)));
  }

  std::vector<std::string> names_;  // the keys below refer to these
  std::map<std::string_view, std::size_t> elements_;
  std::map<std::string_view, std::vector<std::size_t>> arrays_;
};

}  // namespace

void require_inside(const std::string& name, double value, double low, double high) {
  if (value > low && value < high) return;
  std::vector<std::string> requirements;
  if (!std::isfinite(value)) requirements.emplace_back("finite");
  if (low != -infinity) requirements.push_back(fmt::format("above {:.15g}", low));
  if (high != infinity) requirements.push_back(fmt::format("below {:.15g}", high));
  throw InputError(
      fmt::format("{} is {}, but must be {}", quote(name), value, fmt::join(requirements, " and ")));
}

std::vector<std::vector<double>> convert_initial_points(const Model& model, std::span<const ModelData> init) {
  if (init.empty()) return {};
  const ParameterIndex index(model.get_parameter_names());
  const Monitor monitor;
  std::optional<BatchEvaluator> evaluator;
  if (const auto* continuous = dynamic_cast<const ContinuousModel*>(&model))
    evaluator.emplace(continuous->make_evaluator(monitor));
  std::vector<std::vector<double>> points;
  for (const ModelData& data : init) {
    try {
      std::vector<double> point = model.unconstrain(index.flatten(data));
      if (evaluator &&
          !evaluator->evaluate(Eigen::RowVectorXd::Map(point.data(), std::ssize(point))).is_finite_at(0))
        throw InputError("the log density or its gradient is not finite at these values");
      points.push_back(std::move(point));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}{}: {}", format_option("init"),
                                   init.size() > 1 ? fmt::format(", start {}", points.size() + 1) : "",
                                   error.what()));
    }
  }
  return points;
}

}  // namespace manychain
