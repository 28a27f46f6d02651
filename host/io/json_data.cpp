#include "host/io/json_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <set>

#include "host/core/text.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

using nlohmann::json;

constexpr int max_nesting_depth = 16;

// NaN, Inf or Infinity, with any sign and in any letter case.
std::optional<double> parse_non_finite(std::string_view text) {
  return text.find_first_of("0123456789(") == std::string_view::npos ? parse_number(text) : std::nullopt;
}

// Stan and Python write non-finite numbers unquoted, which a strict JSON parser rejects.
std::string quote_non_finite(std::string_view text) {
  std::string quoted;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    end = std::max(start + 1, text.find_first_of("\"[]{}:, \t\r\n", start));
    if (text[start] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    }
    const std::string_view token = text.substr(start, end - start);
    const std::string_view mark = parse_non_finite(token) ? "\"" : "";
    quoted.append(mark).append(token).append(mark);
  }
  return quoted;
}

std::optional<double> get_number(const json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  return value.is_string() ? parse_non_finite(value.get_ref<const std::string&>()) : std::nullopt;
}

// Returns an error message, or an empty string on success.
std::string flatten(const json& value, std::size_t depth, DataArray& array) {
  if (depth < array.shape.size()) {
    if (!value.is_array() || value.size() != array.shape[depth]) return "has rows of different lengths";
    for (const json& entry : value) {
      if (std::string message = flatten(entry, depth + 1, array); !message.empty()) return message;
    }
    return "";
  }
  const std::optional<double> number = get_number(value);
  if (!number) {
    return "has " + quote(value.dump(-1, ' ', false, json::error_handler_t::replace)) + " as entry " +
           std::to_string(array.values.size() + 1) + ", which is no number";
  }
  array.values.push_back(*number);
  return "";
}

json parse(const std::string& text, const std::string& source) {
  std::vector<std::set<std::string>> keys(max_nesting_depth + 2);  // of the current object at each depth
  const auto check = [&](int depth, json::parse_event_t event, const json& parsed) {
    if (depth > max_nesting_depth) throw InputError(source + ": the arrays are nested too deeply");
    if (event == json::parse_event_t::object_start) keys[depth + 1].clear();
    if (event == json::parse_event_t::key && !keys[depth].insert(parsed.get<std::string>()).second)
      throw InputError(source + ": " + quote(parsed.get<std::string>()) + " is given twice");
    return true;
  };
  try {
    return json::parse(quote_non_finite(text), check);
  } catch (const json::exception& error) {
    const std::string message = error.what();
    throw InputError(source + " is not JSON:" + message.substr(message.find(']') + 1, 300));
  }
}

NamedData convert_object(const json& document, const std::string& source) {
  if (!document.is_object())
    throw InputError(source + R"( must hold one object, as in {"N": 2, "y": [1.5, 3]})");
  NamedData data{source, {}};
  for (const auto& [name, value] : document.items()) {
    DataArray& array = data.arrays[name];
    for (const json* first = &value; first != nullptr && first->is_array();
         first = first->empty() ? nullptr : &first->front())
      array.shape.push_back(first->size());
    if (std::string message = flatten(value, 0, array); !message.empty())
      data.errors[name] = std::move(message);
  }
  return data;
}

void reject_invalid_entry(const NamedData& data, const std::string& name) {
  if (data.errors.contains(name))
    throw InputError(fmt::format("{}: {} {}", data.source, quote(name), data.errors.at(name)));
}

}  // namespace

NamedData parse_json_data(const std::string& text, const std::string& source) {
  return convert_object(parse(text, source), source);
}

std::vector<ModelData> read_init(Source input) {
  const std::string source = get_source_name(input);
  const json document = parse(read_text(input), source);
  if (document.is_array() && document.empty()) throw InputError(source + " lists no starting values");
  std::vector<ModelData> init;
  for (const json& object : document.is_array() ? document : json::array({document})) {
    NamedData data = convert_object(
        object, document.is_array() ? fmt::format("{}, start {}", source, init.size() + 1) : source);
    for (const auto& entry : data.arrays) reject_invalid_entry(data, entry.first);
    init.push_back(std::move(data.arrays));
  }
  return init;
}

std::vector<std::vector<double>> read_points(Source input) {
  const std::string source = get_source_name(input);
  const json document = parse(read_text(input), source);
  const auto throw_format_error = [&] {
    throw InputError(source + R"( must hold one point or more, as in {"params_r": [[0.3, -0.4], [0, 1]]})");
  };
  if (!document.contains("params_r")) throw_format_error();
  const NamedData data = convert_object(document, source);
  reject_invalid_entry(data, "params_r");
  const DataArray& array = data.arrays.at("params_r");
  if (array.values.empty() || array.shape.size() > 2) throw_format_error();
  const auto dimension = static_cast<std::ptrdiff_t>(array.shape.empty() ? 1 : array.shape.back());
  return std::ranges::to<std::vector<std::vector<double>>>(std::views::chunk(array.values, dimension));
}

}  // namespace manychain
