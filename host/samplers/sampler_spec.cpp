#include "host/samplers/sampler_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "host/core/text.hpp"
#include "manychain/errors.hpp"

namespace manychain {

SamplerSpec::SamplerSpec(std::string typed_text) : text(std::move(typed_text)) {
  std::istringstream parts(text);
  std::getline(parts, name, ':');
  for (std::string option; std::getline(parts, option, ':');) {
    const std::size_t equals = option.find('=');
    if (equals == std::string::npos)
      throw_input_error(fmt::format("write the option '{}' as name=value", option));
    const std::string key = option.substr(0, equals);
    if (!options.emplace(key, option.substr(equals + 1)).second) throw_input_error(key + " is given twice");
  }
}

std::optional<std::string> SamplerSpec::find_header() const {
  if (is_user_header()) return name;
  const auto inner = options.find("inner");
  if (inner == options.end() || !inner->second.ends_with(".hpp")) return std::nullopt;
  return inner->second;
}

void SamplerSpec::throw_input_error(const std::string& cause) const {
  throw InputError(fmt::format("kernel '{}': {}", text, cause));
}

const std::string* OptionReader::declare(const std::string& key) {
  if (!std::ranges::contains(declared_keys_, key)) declared_keys_.push_back(key);
  const auto option = spec_.options.find(key);
  return option == spec_.options.end() ? nullptr : &option->second;
}

void OptionReader::reject_undeclared() const {
  for (const auto& [key, value] : spec_.options) {
    if (std::ranges::contains(declared_keys_, key)) continue;
    spec_.throw_input_error(declared_keys_.empty() ? "it takes no options on this model"
                                                   : describe_unknown_name("option", key, declared_keys_));
  }
}

std::optional<std::string> OptionReader::read_choice(const std::string& key,
                                                     const std::vector<std::string>& choices) {
  const std::string* const value = declare(key);
  if (value == nullptr) return std::nullopt;
  if (!std::ranges::contains(choices, *value))
    spec_.throw_input_error(describe_unknown_name(key, *value, choices));
  return *value;
}

std::optional<bool> OptionReader::read_switch(const std::string& key) {
  return read_choice(key, {"on", "off"}).transform([](const std::string& value) { return value == "on"; });
}

std::optional<double> OptionReader::read_number(const std::string& key, double lowest, double highest) {
  const std::string* const text = declare(key);
  if (text == nullptr) return std::nullopt;
  const std::optional<double> value = parse_number(*text);
  if (!value || !(*value >= lowest && *value <= highest))
    spec_.throw_input_error(fmt::format("{} must be a number from {} to {}", key, lowest, highest));
  return value;
}

std::optional<std::uint32_t> OptionReader::read_integer(const std::string& key, std::uint32_t lowest,
                                                        std::uint32_t highest) {
  const std::optional<double> value = read_number(key, lowest, highest);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value)) spec_.throw_input_error(key + " must be a whole number");
  return static_cast<std::uint32_t>(*value);
}

}  // namespace manychain
