// Decimal marks and thousands marks in the text of a number.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "manychain/models.hpp"

namespace manychain {

std::string format_decimal_mark_advice();

// Whether `mark` may be a thousands mark: true for "1,234", false for "0,234" and "1,23".
bool may_group_thousands(std::string_view number, char mark);

// Returns nullopt unless all of `text` is one number, with any thousands marks in valid positions.
std::optional<double> parse_marked_number(std::string_view text, DecimalMark mark);

// Tries the decimal point first. Use it only to recognize numbers, since the value may be wrong.
std::optional<double> parse_with_either_mark(std::string_view text);

// "2" for "2.0" and "2,0", which pandas writes in a column of integers that has a missing cell.
std::string strip_zero_fraction(const std::string& cell);

// Formats a whole number with neither a point nor an exponent.
std::string format_number(double value);

// Evidence from one column on whether its points are decimal marks or thousands marks.
struct PointUsage {
  bool has_decimal_point = false;  // one that cannot mark thousands
  bool has_possible_group = false;
  bool has_large_integer = false;  // 100 or more, with no point

  void add(std::string_view cell, double value) {
    if (has_decimal_point) return;
    if (cell.contains('.')) {
      (may_group_thousands(cell, '.') ? has_possible_group : has_decimal_point) = true;
    } else if (!has_large_integer && std::abs(value) >= 100 && std::isfinite(value)) {
      has_large_integer = true;
    }
  }

  void merge(const PointUsage& other) {
    has_decimal_point |= other.has_decimal_point;
    has_possible_group |= other.has_possible_group;
    has_large_integer |= other.has_large_integer;
  }

  bool has_point() const { return has_decimal_point || has_possible_group; }

  // `expects_points`: the rest of the file suggests decimal points. 506 beside 2.611 is ambiguous even then.
  bool is_ambiguous(bool expects_points) const {
    return has_possible_group && !has_decimal_point && (has_large_integer || !expects_points);
  }
};

}  // namespace manychain
