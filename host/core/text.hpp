// Helpers for reading text input and formatting error messages.
#pragma once

#include <charconv>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "manychain/source.hpp"

namespace manychain {

// Returns the full text without a byte-order mark. Any text in `source` is moved out.
std::string read_text(Source& source);

// Returns the name of `source` for messages.
std::string get_source_name(const Source& source);

// Returns nullopt unless all of `text` is one number. A number outside the range of double reads as NaN.
inline std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  double value = std::numeric_limits<double>::quiet_NaN();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  return value;
}

std::optional<double> parse_with_decimal_comma(std::string text);

std::string to_lower_case(std::string_view text);

// Quotes `text`, truncating it if it is long.
std::string quote(std::string_view text);

// "a, b, c and 7 more".
std::string format_list(const std::vector<std::string>& items, std::size_t max_count);

// "there is no kernel 'gibs'; did you mean 'gibbs'?", or a list of the choices if none is close.
std::string describe_unknown_name(const std::string& kind, const std::string& name,
                                  const std::vector<std::string>& choices);

}  // namespace manychain
