#include "host/models/inverse_constraints.hpp"

#include <fmt/format.h>

#include <cmath>

#include "host/core/text.hpp"
#include "host/models/initial_points.hpp"

namespace manychain {
namespace {

constexpr double simplex_sum_tolerance = 1e-6;

// Inverts the transforms of kernels/compiler/declarations.hpp.
class ConstraintInverter final : public kernels::Listener {
 public:
  ConstraintInverter(const ModelDeclarations& declared, std::span<const double> values)
      : declared_(declared),
        directory_{declared.directory.data(), static_cast<std::uint32_t>(declared.directory.size())},
        values_(values) {}

  std::vector<double> coordinates;

  int on_parameter(const char* name, kernels::ParameterBlock block, bool /*is_scalar*/) override {
    const std::uint32_t first = std::exchange(value_count_, value_count_ + block.values);
    simplex_reference_.reset();
    if (block.constraint == kernels::Constraint::simplex) {
      double sum = 0;
      for (std::uint32_t index = first; index < value_count_; ++index) {
        require_inside(declared_.names[index], values_[index], 0, infinity);
        sum += values_[index];
      }
      if (!(std::abs(sum - 1) <= simplex_sum_tolerance))
        throw InputError(fmt::format("{} sums to {:.9g}, but a simplex must sum to 1", quote(name), sum));
      simplex_reference_ = values_[value_count_ - 1];
    }
    return static_cast<int>(first);
  }

  double choose_coordinate(double low, double high) override {
    const std::uint32_t index = declared_.value_index_by_coordinate[coordinates.size()];
    const double value = values_[index];
    require_inside(declared_.names[index], value, low, high);
    if (simplex_reference_) return coordinates.emplace_back(std::log(value / *simplex_reference_));
    if (std::isinf(low) && std::isinf(high)) return coordinates.emplace_back(value);
    return coordinates.emplace_back((std::isinf(low) ? 0 : std::log(value - low)) -
                                    (std::isinf(high) ? 0 : std::log(high - value)));
  }

  const double* on_data(const char* name, std::span<const int> /*shape*/, kernels::EntryKind kind,
                        int /*count*/) override {
    return declared_.numbers.data() + directory_.find(kind, name).first;
  }

  void on_array(int /*size*/) override {}
  void on_report(const char* /*name*/, int /*index*/) override {}
  void on_bounded_value(int /*parameter_index*/) override {}
  void on_argument(const kernels::DensityArgument& /*argument*/) override {}
  void on_term(double /*value*/) override {}

  // These errors depend only on the data, so loading the model has ruled them out.
  [[noreturn]] void throw_input_error(const char* name, const char* /*cause*/, double /*number*/,
                                      double /*limit*/) override {
    throw std::logic_error(fmt::format("the model's use of {} changed after it was loaded", name));
  }

 private:
  const ModelDeclarations& declared_;
  kernels::Directory directory_;
  std::span<const double> values_;
  std::uint32_t value_count_ = 0;            // of the parameters declared so far
  std::optional<double> simplex_reference_;  // the last value of the current parameter, if it is a simplex
};

}  // namespace

std::vector<double> invert_constraints(decltype(&manychain_describe) describe,
                                       const ModelDeclarations& declared, std::span<const double> values) {
  ConstraintInverter inverter(declared, values);
  describe(&inverter, false);
  return std::move(inverter.coordinates);
}

}  // namespace manychain
