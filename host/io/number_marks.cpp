#include "host/io/number_marks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"

namespace manychain {
namespace {

std::size_t count_leading_digits(std::string_view text) {
  return std::ranges::find_if(text, [](char character) { return character < '0' || character > '9'; }) -
         text.begin();
}

// Consumes the digit groups of "1,234,567", or of the Indian "12,34,567", from `text`. Returns the digits, or
// nullopt if the groups have other lengths.
std::optional<std::string> consume_digit_groups(std::string_view& text, std::string_view thousands_mark) {
  const std::array<std::string_view, 6> marks{thousands_mark, " ", "'", "\u00a0", "\u202f", "\u2019"};
  std::size_t length = count_leading_digits(text);
  std::string digits(text.substr(0, length));
  text.remove_prefix(length);
  const auto mark =
      std::ranges::find_if(marks, [&](std::string_view each) { return text.starts_with(each); });
  if (mark == marks.end()) return digits;
  if (length < 1 || length > 3 || digits.front() == '0') return std::nullopt;
  while (text.starts_with(*mark)) {
    text.remove_prefix(mark->size());
    length = count_leading_digits(text);
    if (length != 2 && length != 3) return std::nullopt;
    digits += text.substr(0, length);
    text.remove_prefix(length);
  }
  return length == 3 ? std::optional(digits) : std::nullopt;
}

}  // namespace

std::string format_decimal_mark_advice() {
  return fmt::format("give {} if numbers are written as in 1,234.5, or {} if as in 1.234,5",
                     format_option("decimal_mark", "point"), format_option("decimal_mark", "comma"));
}

bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t length = count_leading_digits(number);
  return length >= 1 && length <= 3 && number.size() == length + 4 && number[length] == mark &&
         number.front() != '0' && count_leading_digits(number.substr(length + 1)) == 3;
}

std::optional<double> parse_marked_number(std::string_view text, DecimalMark mark) {
  const std::string_view thousands_mark = mark == DecimalMark::point ? "," : ".";
  std::string plain(text.substr(0, text.starts_with('-') || text.starts_with('+') ? 1 : 0));
  text.remove_prefix(plain.size());
  const std::optional<std::string> digits = consume_digit_groups(text, thousands_mark);
  if (!digits || text.contains(thousands_mark)) return std::nullopt;
  plain.append(*digits).append(text);
  return parse_with_decimal_comma(std::move(plain));
}

std::optional<double> parse_with_either_mark(std::string_view text) {
  return parse_marked_number(text, DecimalMark::point).or_else([&] {
    return parse_marked_number(text, DecimalMark::comma);
  });
}

std::string strip_zero_fraction(const std::string& cell) {
  const std::size_t mark = cell.find_first_not_of("-0123456789");
  const bool is_whole = mark > 0 && mark + 2 == cell.size() && (cell.ends_with(".0") || cell.ends_with(",0"));
  return is_whole ? cell.substr(0, mark) : cell;
}

std::string format_number(double value) {
  const bool is_whole = std::abs(value) < 1e15 && value == std::floor(value);
  return is_whole ? fmt::to_string(std::llround(value)) : fmt::to_string(value);
}

}  // namespace manychain
