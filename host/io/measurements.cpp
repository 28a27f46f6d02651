#include "host/io/measurements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <regex>
#include <set>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/core/unicode.hpp"
#include "host/io/csv_rows.hpp"
#include "host/io/number_marks.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr std::size_t max_measurement_length = 64;  // std::regex recurses on each character
constexpr std::size_t max_inspected_level_count = 256;
// Two levels give the same fit as a number and as a category.
constexpr std::size_t min_measurement_count = 3;

// The next three functions take a spelling key, which is lower case and has no spaces.
bool is_date_or_time(const std::string& key) {
  static const std::regex pattern(fmt::format(
      R"(\d([-/.])\d\d?\1\d\d|\d\d\d\d([-/.])\d\d?\2\d)"                // 10.9.23, 2023-9-1
      R"(|\d:\d\d|^\d\d?(\.\d\d)?[ap]\.?m\.?$)"                         // 9:30, 9 pm
      R"(|^{year}([-/]|[-/]?[qwm])\d\d?$)"                              // 2023-09, 2023Q3
      R"(|^(\d\d?[-/]|q\d\D?|\d?\d?\D{{3,}}(\d\d?\D{{0,3}})?){year}$)"  // 9/2023, Q3 2023, 10 mars 2023
      R"(|(^|\d\W?){month}\W?\d|\d\W?{month}$)",                        // Sep-23, 10 Sep
      fmt::arg("year", R"((19|20)\d\d)"),
      fmt::arg("month",
               "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
               "oct(ober)?|nov(ember)?|dec(ember)?)")));
  return std::regex_search(key, pattern);
}

// 18-24, <18, 65+, (0,5], 1st or 2b.
bool is_range_or_ordinal(const std::string& key) {
  static const std::regex pattern(R"(\d\D{0,6}(-|~|to|bis|à)\D{0,3}\d|^[<>]|≤|≥|\d\+)"
                                  R"(|^[[(].*,.*[\])]$|^\d+(st|nd|rd|th)($|[a-z]{4})|^\d[abc]$)");
  return std::regex_search(key, pattern);
}

// Whether `key` starts with a number or a currency, unlike a code such as T1 or site12.
bool is_amount(const std::string& key) {
  static const std::regex pattern(R"(^[-+(~]?([a-z]{0,2}\$|€|£|¥|₹|₽|₩|₺|₪)"
                                  R"(|usd|eur|gbp|chf|jpy|cny|cad|aud|inr|sek|nok|dkk|pln|rs|kr)?-?\.?\d|)"
                                  R"(^[a-z]{2,}\d+[.,]\d+$)");  // pH 7.2
  return std::regex_search(key, pattern);
}

struct Measurement {
  std::string unit;
  double value;
};

std::optional<Measurement> parse_date_or_time(const std::string& text) {
  static const std::regex pattern(
      R"((?:(\d{4})-(\d\d)-(\d\d)(?:[ T]|$))?(?:(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?:Z|\+00:00)?)?)");
  std::smatch match;
  if (!std::regex_match(text, match, pattern)) return std::nullopt;
  const auto get_field = [&](int index) { return parse_number(match.str(index)).value_or(0); };
  const double hours = get_field(4) + get_field(5) / 60 + get_field(6) / 3600;
  if (!match[1].matched) return Measurement{"hours", hours};
  const std::chrono::year_month_day date =
      std::chrono::year(std::stoi(match[1])) / std::stoi(match[2]) / std::stoi(match[3]);
  if (!date.ok()) return std::nullopt;
  const auto days = static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
  return Measurement{"days since 1970-01-01", days + hours / 24};
}

// Throws InputError with the cause but no location.
Measurement parse_amount(const std::string& text, std::optional<DecimalMark> decimal_mark,
                         PointUsage& points) {
  static const std::regex minus_sign("−|–");
  static const std::regex pattern(
      R"(([-+]?)((?:[^-+<>(\d.,]+\.(?= ))|[^-+<>(\d.,]*) ?(-?))"  // a sign before or after the currency
      "([.,]?\\d(?:(?:[.,' ]|\u00a0|\u202f|\u2019)?\\d)*(?:[eE][-+]?\\d+)?)(.*)");
  const std::string signed_text = std::regex_replace(text, minus_sign, "-");
  std::smatch match;
  if (!std::regex_match(signed_text, match, pattern)) throw InputError("is not a number with a unit");
  const std::string digits = match.str(1) + match.str(3) + match.str(4);
  const std::optional<double> value =
      decimal_mark ? parse_marked_number(digits, *decimal_mark) : parse_number(digits);
  if (!value) throw InputError(fmt::format("does not hold a plain number; {}", format_decimal_mark_advice()));
  if (!decimal_mark) points.add(digits, *value);
  return {fmt::format("{}{}", trim_spaces(match.str(2)), trim_spaces(match.str(5))), *value};
}

Measurement parse_measurement(const std::string& text, std::optional<DecimalMark> decimal_mark,
                              PointUsage& points) {
  if (text.size() > max_measurement_length) throw InputError("is too long for a number with a unit");
  if (std::optional<Measurement> time = parse_date_or_time(text)) return std::move(*time);
  if (is_date_or_time(make_spelling_key(text)))
    throw InputError("is not a valid date or time of the form 2023-09-30, 14:05 or 2023-09-30 14:05:59");
  return parse_amount(text, decimal_mark, points);
}

}  // namespace

void reject_measurements(const Table& table, const Column& column) {
  static const std::regex number(R"(\d[\d.,']*)");
  const std::size_t level_count = std::min(column.texts.size(), max_inspected_level_count);
  std::vector<std::size_t> dates;
  std::vector<std::size_t> amounts;
  std::set<std::string> units;
  for (std::size_t level = 0; level < level_count; ++level) {
    const std::string key = make_spelling_key(column.texts[level]);
    if (key.size() > max_measurement_length || parse_with_either_mark(column.texts[level])) continue;
    if (is_date_or_time(key)) {
      dates.push_back(level);
    } else if (is_amount(key) && !is_range_or_ordinal(key)) {
      amounts.push_back(level);
      units.insert(std::regex_replace(key, number, "#"));
    }
  }
  // In "1 low", "2 medium" and "3 high", no two numbers share a unit.
  if (units.size() == amounts.size()) amounts.clear();
  const std::size_t count = dates.size() + amounts.size();
  if (count < min_measurement_count || 2 * count <= level_count) return;
  const bool has_dates = dates.size() > amounts.size();
  throw InputError(
      fmt::format("{}: column {} holds {}, such as {}; name it in {} for one slope or in {} for one "
                  "coefficient per value, or leave it out with {}",
                  table.source, quote(column.name), has_dates ? "dates or times" : "numbers with a unit",
                  quote(column.texts[has_dates ? dates.front() : amounts.front()]), format_option("numeric"),
                  format_option("categorical"), format_option("predictors")));
}

std::string convert_measurements(const Table& table, Column& column,
                                 std::optional<DecimalMark> decimal_mark) {
  std::vector<double> values;
  std::optional<std::string> unit;
  PointUsage points;
  for (std::size_t row = 0; row < table.get_row_count(); ++row) {
    // Texts are indexed in order of first appearance.
    if (column.kinds[row] != CellKind::text || column.cells[row] < static_cast<double>(values.size()))
      continue;
    try {
      const Measurement measurement = parse_measurement(column.text(row), decimal_mark, points);
      if (unit.value_or(measurement.unit) != measurement.unit)
        throw InputError(fmt::format("has another unit than {}", quote(column.texts.front())));
      unit = measurement.unit;
      values.push_back(measurement.value);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {} {}", table.format_location(column, row), quote(column.text(row)),
                                   error.what()));
    }
  }
  // Only zero is the same in every unit.
  for (std::size_t row = 0; row < table.get_row_count() && !unit.value_or("").empty(); ++row) {
    if (column.kinds[row] != CellKind::number || column.cells[row] == 0) continue;
    throw InputError(fmt::format("{}: {} has no unit, unlike {}", table.format_location(column, row),
                                 column.cells[row], quote(column.texts.front())));
  }
  column.has_ambiguous_points = column.has_ambiguous_points || points.is_ambiguous(false);
  column.replace_texts(values);
  return unit.value_or("");
}

}  // namespace manychain
