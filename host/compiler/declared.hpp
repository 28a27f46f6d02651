// The declarations that a user's log_density makes when it runs on its data.
#pragma once

#include <optional>
#include <set>

#include "host/io/json_data.hpp"
#include "kernels/compiler/user_model_data.hpp"

namespace manychain {

inline constexpr std::uint32_t max_user_coordinate_count = 4096;

struct ModelDeclarations {
  std::vector<double> numbers;
  std::vector<kernels::DirectoryEntry> directory;
  bool has_hand_gradient = false;
  std::vector<std::string> data_names;

  std::vector<kernels::ParameterBlock> blocks;
  std::vector<std::string> names;  // parameter values first, then reported values
  std::uint32_t parameter_value_count = 0;
  std::vector<std::uint32_t> value_index_by_coordinate;
  std::uint32_t arena_size = 0;
  double terms = 0;

  std::vector<bool> is_bounded;  // indexed by parameter value
  std::set<double> locations;  // a subset of the distributions' location and outcome arguments that are data

  // For each parameter value, the first few locations of the distributions that have it as outcome.
  std::vector<std::vector<double>> locations_by_value;

  // Describes the invalid distribution argument, if any, that makes a term non-finite at the origin.
  std::string invalid_argument;

  // A parameter whose prior scale depends on other parameters, if any.
  std::optional<std::uint32_t> centred_parameter;
};

// `model` is the header's name in error messages. Throws InputError.
ModelDeclarations run_declarations(decltype(&manychain_describe) describe, const NamedData& data,
                                   const std::string& model);

}  // namespace manychain
