#include "host/compiler/declared.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "host/core/text.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

using kernels::EntryKind;

constexpr double max_array_entry_count = 1 << 20;
constexpr std::size_t max_reported_count = 1 << 20;
constexpr double max_data_value_count = 1 << 30;
constexpr std::size_t max_locations_per_argument = 32;

template <class Sizes>
std::string format_shape(const Sizes& shape) {
  if (shape.empty()) return "one number";
  return shape.size() == 1 ? fmt::format("{} numbers", shape[0]) : fmt::format("{}", fmt::join(shape, " x "));
}

// R writes a scalar as an array and a one-element array as a scalar, so extents of 1 are ignored.
bool has_shape(const DataArray& array, std::span<const int> expected_shape) {
  std::vector<std::size_t> actual_extents = array.shape;
  std::vector<std::size_t> expected_extents(expected_shape.begin(), expected_shape.end());
  if (array.values.empty()) return std::ranges::contains(expected_extents, 0);
  std::erase(actual_extents, 1);
  std::erase(expected_extents, 1);
  return actual_extents == expected_extents;
}

// A data array's name, element kind and index bound.
using DataKey = std::tuple<std::string, EntryKind, int>;

struct DataStore {
  std::map<DataKey, std::vector<double>> arrays;
  std::vector<double> numbers;
  std::vector<kernels::DirectoryEntry> entries;
};

std::vector<kernels::DirectoryEntry> make_hash_table(const std::vector<kernels::DirectoryEntry>& entries) {
  std::vector<kernels::DirectoryEntry> table(std::bit_ceil(4 * entries.size()));
  const kernels::Directory directory{table.data(), static_cast<std::uint32_t>(table.size())};
  for (const kernels::DirectoryEntry& entry : entries) table[directory.find_slot(entry.key)] = entry;
  return table;
}

class DeclarationRecorder final : public kernels::Listener {
 public:
  DeclarationRecorder(const NamedData& data, const std::string& model, DataStore& store)
      : data_(data), model_(model), store_(store) {}

  ModelDeclarations declared;
  std::vector<std::string> reported;

  const double* on_data(const char* name, std::span<const int> shape, EntryKind kind, int count) override {
    const DataArray& array = find(name);
    if (!has_shape(array, shape))
      throw_data_error(name, fmt::format("is {}, but {} reads it as {}", format_shape(array.shape), model_,
                                         format_shape(shape)));
    const auto [entry, is_new] = store_.arrays.try_emplace({name, kind, count});
    std::vector<double>& values = entry->second;
    if (is_new) {
      store_.entries.push_back({compute_key(kind, name), static_cast<std::uint32_t>(store_.numbers.size())});
      values = validate_values(name, array.values, kind, count);
      store_.numbers.append_range(values);
      if (static_cast<double>(store_.numbers.size()) > max_data_value_count)
        throw_data_error(name, "brings the data past the limit of 2^30 numbers");
      declared.data_names.emplace_back(name);
    }
    return values.data();
  }

  int on_parameter(const char* name, kernels::ParameterBlock block, bool is_scalar) override {
    const double coordinate_count =
        static_cast<double>(declared.value_index_by_coordinate.size()) + block.coordinates();
    if (coordinate_count > max_user_coordinate_count)
      throw_input_error(name, "brings the parameters to {}, and the limit is {}", coordinate_count,
                        max_user_coordinate_count);
    if (!parameters_.insert(name).second) throw_input_error(name, "is declared twice", 0, 0);
    const std::uint32_t first_value_index = declared.parameter_value_count;
    store_.entries.push_back({compute_key(EntryKind::parameter, name),
                              static_cast<std::uint32_t>(declared.value_index_by_coordinate.size()),
                              first_value_index});
    declared.blocks.push_back(block);
    for (std::uint32_t i = 0; i < block.values; ++i, ++declared.parameter_value_count) {
      if (i < block.coordinates())
        declared.value_index_by_coordinate.push_back(declared.parameter_value_count);
      declared.is_bounded.push_back(false);
      declared.locations_by_value.emplace_back();
      declared.names.push_back(is_scalar ? name : fmt::format("{}[{}]", name, i + 1));
    }
    return static_cast<int>(first_value_index);
  }

  void on_array(int size) override {
    const double total = static_cast<double>(declared.arena_size) + size;
    if (size < 0 || total > max_array_entry_count)
      throw_input_error("an array", "has the size {}; all together may have from 0 to {} entries", size,
                        max_array_entry_count);
    declared.arena_size += size;
  }

  void on_report(const char* name, int index) override {
    if (reported.size() == max_reported_count)
      throw_input_error(name, "is past the limit of {} reported values", max_reported_count, 0);
    reported.push_back(index < 0 ? name : fmt::format("{}[{}]", name, index + 1));
  }

  void on_bounded_value(int parameter_index) override { declared.is_bounded[parameter_index] = true; }

  void on_argument(const kernels::DensityArgument& argument) override {
    using enum kernels::ArgumentRole;
    const kernels::ArgumentRole role = argument.role;
    if (role == outcome) outcome_index_ = argument.parameter_index;
    if (role == scale && !argument.is_data && outcome_index_ >= 0 && !declared.centred_parameter)
      declared.centred_parameter = outcome_index_;
    if (argument.is_data && (role == outcome || role == location) && std::isfinite(argument.value)) {
      std::size_t& count = location_counts_[{argument.distribution, argument.name}];
      if (count < max_locations_per_argument && declared.locations.insert(argument.value).second) ++count;
    }
    if (argument.is_data && role == location && outcome_index_ >= 0) {
      std::vector<double>& locations = declared.locations_by_value[outcome_index_];
      if (locations.size() < max_locations_per_argument) locations.push_back(argument.value);
    }
    if (argument.violated_requirement != nullptr) update_violation(violation_in_term_, argument);
  }

  // A mixture may absorb an invalid argument, so a violation is recorded only if the term is not finite.
  void on_term(double value) override {
    ++declared.terms;
    const auto violation = std::exchange(violation_in_term_, std::nullopt);
    if (violation && !std::isfinite(value)) update_violation(violation_, *violation);
  }

  std::string describe_violation() const {
    if (!violation_) return "";
    return fmt::format(
        "{}: {} is {}{}, and must be {}", violation_->distribution, violation_->name, violation_->value,
        violation_->is_data ? "" : " at the starting point",
        fmt::format(fmt::runtime(violation_->violated_requirement), violation_->low, violation_->high));
  }

  [[noreturn]] void throw_input_error(const char* name, const char* cause, double number,
                                      double limit) override {
    throw InputError(fmt::format("{}: {} {}", model_, name, fmt::format(fmt::runtime(cause), number, limit)));
  }

 private:
  // Prefers a violation by data, which holds at every point, to one by an expression of the parameters.
  static void update_violation(std::optional<kernels::DensityArgument>& kept,
                               const kernels::DensityArgument& other) {
    if (!kept || (other.is_data && !kept->is_data)) kept = other;
  }

  [[noreturn]] void throw_data_error(const char* name, const std::string& cause) const {
    throw InputError(fmt::format("{}: {} {}", data_.source, quote(name), cause));
  }

  const DataArray& find(const char* name) const {
    if (data_.errors.contains(name)) throw_data_error(name, data_.errors.at(name));
    if (data_.arrays.contains(name)) return data_.arrays.at(name);
    if (data_.arrays.empty())
      throw InputError(fmt::format("{} reads {}, but it was given no data", model_, quote(name)));
    std::vector<std::string> names;
    for (const auto& entry : data_.arrays) names.push_back(entry.first);
    throw InputError(fmt::format("{}: {}", data_.source, describe_unknown_name("entry", name, names)));
  }

  std::vector<double> validate_values(const char* name, std::vector<double> values, EntryKind kind,
                                      int count) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto require = [&](bool condition, std::string_view what) {
        if (!condition)
          throw_data_error(name, fmt::format("has {} as entry {}, which must be {}", values[i], i + 1, what));
      };
      require(!std::isnan(values[i]), "a number");
      if (kind == EntryKind::reals) continue;
      require(values[i] == std::floor(values[i]) && std::abs(values[i]) < 0x1p31, "a whole number");
      if (kind == EntryKind::integers) continue;
      if (values[i] < 1 || values[i] > count) require(false, fmt::format("from 1 to {}", count));
      --values[i];
    }
    return values;
  }

  const NamedData& data_;
  const std::string& model_;
  DataStore& store_;
  std::set<std::string> parameters_;
  int outcome_index_ = -1;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> location_counts_;
  std::optional<kernels::DensityArgument> violation_in_term_;
  std::optional<kernels::DensityArgument> violation_;
};

}  // namespace

ModelDeclarations run_declarations(decltype(&manychain_describe) describe, const NamedData& data,
                                   const std::string& model) {
  DataStore store;
  DeclarationRecorder density(data, model, store);
  describe(&density, false);
  ModelDeclarations& declared = density.declared;
  if (declared.value_index_by_coordinate.empty())
    throw InputError(model + " declares no parameter to sample");

  DeclarationRecorder gradient(data, model, store);
  if (describe(&gradient, true)) {
    const auto has_same_constraint = [](kernels::ParameterBlock a, kernels::ParameterBlock b) {
      return a.constraint == b.constraint;
    };
    if (gradient.declared.names != declared.names ||
        !std::ranges::equal(gradient.declared.blocks, declared.blocks, has_same_constraint))
      throw InputError(model +
                       ": gradient must declare the same parameters as log_density, in the same order");
    declared.has_hand_gradient = true;
    declared.arena_size = std::max(declared.arena_size, gradient.declared.arena_size);
  }

  declared.names.append_range(density.reported);
  std::set<std::string_view> seen;
  for (const std::string& name : declared.names) {
    if (!seen.insert(name).second)
      throw InputError(fmt::format("{}: two quantities are named {}", model, quote(name)));
  }
  declared.invalid_argument = density.describe_violation();
  declared.numbers = std::move(store.numbers);
  declared.directory = make_hash_table(store.entries);
  return std::move(declared);
}

}  // namespace manychain
