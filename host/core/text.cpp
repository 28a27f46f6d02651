#include "host/core/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <numeric>

#include "host/core/unicode.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr std::size_t max_quote_length = 60;
constexpr std::size_t max_compared_length = 200;

std::size_t compute_edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char character : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (character == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string read_stream(std::istream& stream, const std::string& name) {
  std::string text;
  text.reserve(std::max<std::streamsize>(0, stream.rdbuf()->in_avail()));
  std::array<char, 1 << 16> block;
  while (stream.read(block.data(), block.size()).gcount() > 0) text.append(block.data(), stream.gcount());
  if (stream.bad()) throw InputError(fmt::format("cannot read {}: {}", name, std::strerror(errno)));
  return text;
}

std::string read_contents(Source& source) {
  if (auto* const text = std::get_if<std::string>(&source.contents)) return std::move(*text);
  if (!source.is_file()) throw InputError(source.name + " is a table, where a file or its text is needed");
  if (source.name == "-") return read_stream(std::cin, get_source_name(source));
  std::ifstream file(source.name, std::ios::binary);
  if (!file) throw InputError(fmt::format("cannot open {}: {}", source.name, std::strerror(errno)));
  if (std::filesystem::is_directory(source.name))
    throw InputError(source.name + " is a directory, not a file");
  return read_stream(file, source.name);
}

}  // namespace

std::string read_text(Source& source) {
  std::string text = read_contents(source);
  const std::string name = get_source_name(source);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) throw InputError(name + " is empty");
  if (text.contains('\0')) throw InputError(name + " is not plain text; save it as UTF-8");
  return text;
}

std::string get_source_name(const Source& source) {
  return source.name == "-" ? "standard input" : source.name;
}

std::optional<double> parse_with_decimal_comma(std::string text) {
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

std::string to_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

std::string quote(std::string_view text) {
  std::size_t end = std::min(text.size(), max_quote_length);
  while (end < text.size() && end > 0 && (text[end] & 0xC0) == 0x80) --end;  // not inside a UTF-8 sequence
  return fmt::format("'{}{}'", text.substr(0, end), end < text.size() ? "..." : "");
}

std::string format_list(const std::vector<std::string>& items, std::size_t max_count) {
  if (items.size() <= max_count) return fmt::format("{}", fmt::join(items, ", "));
  const auto end = items.begin() + static_cast<std::ptrdiff_t>(max_count);
  return fmt::format("{} and {} more", fmt::join(items.begin(), end, ", "), items.size() - max_count);
}

std::string describe_unknown_name(const std::string& kind, const std::string& name,
                                  const std::vector<std::string>& choices) {
  const std::string problem = fmt::format("there is no {} {}", kind, quote(name));
  const std::string key = make_spelling_key(name.substr(0, max_compared_length));
  const auto distance = [&](const std::string& choice) {
    return compute_edit_distance(key, make_spelling_key(choice.substr(0, max_compared_length)));
  };
  const auto nearest = std::ranges::min_element(choices, {}, distance);
  if (nearest != choices.end() && distance(*nearest) <= std::min<std::size_t>(2, name.size() / 2)) {
    return fmt::format("{}; did you mean {}?", problem, quote(*nearest));
  }
  return fmt::format("{}; the choices are {}", problem, format_list(choices, 12));
}

}  // namespace manychain
