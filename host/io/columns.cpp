#include "host/io/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <compare>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/io/number_marks.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double max_predictor_magnitude = 1e100;  // its square must not overflow

// Numbers with a comma, a unit sign or the like, which must not become categories.
bool looks_numeric(const std::string& text) {
  static constexpr std::string_view number_symbols = " .,'%$+-()eE\u00a0\u20ac\u00a3\u2212";
  const auto is_digit = [](char character) { return character >= '0' && character <= '9'; };
  const auto is_number_character = [&](char character) {
    return is_digit(character) || number_symbols.contains(character);
  };
  const bool is_range = text.find('-', 1) != std::string::npos || text.ends_with('+');
  const bool is_code = text.starts_with('e') || text.starts_with('E');
  return !is_range && !is_code && std::ranges::any_of(text, is_digit) &&
         std::ranges::all_of(text, is_number_character);
}

[[noreturn]] void throw_non_numeric_error(const Table& table, const Column& column, std::size_t row,
                                          std::string_view advice) {
  const std::string& text = column.text(row);
  throw InputError(fmt::format("{}: {} is not a plain number; {}", table.format_location(column, row),
                               quote(text),
                               parse_with_either_mark(text) ? format_decimal_mark_advice() : advice));
}

}  // namespace

std::vector<const Column*> list_columns(const Table& table) {
  std::vector<const Column*> columns;
  columns.reserve(table.columns.size());
  for (const Column& column : table.columns) columns.push_back(&column);
  return columns;
}

std::vector<const Column*> select_predictors(const Table& table, const std::string& response,
                                             const std::vector<std::string>& names) {
  std::vector<const Column*> selected;
  const Column* const outcome = &table.column(response);
  for (const std::string& name : names) {
    const Column* const column = &table.column(name);
    if (column == outcome) throw InputError(quote(name) + " is the response, so it cannot be a predictor");
    if (std::ranges::contains(selected, column))
      throw InputError(format_option("predictors") + " lists " + quote(name) + " twice");
    selected.push_back(column);
  }
  if (names.empty()) {
    selected = list_columns(table);
    std::erase_if(selected, [](const Column* column) { return is_row_names_header(column->name); });
  }
  std::erase(selected, outcome);
  return selected;
}

void handle_missing_cells(Table& table, const std::vector<const Column*>& columns, bool may_drop,
                          const std::string& remedy, InputNotes& notes) {
  std::vector<bool> dropped(table.get_row_count());
  std::vector<std::string> locations;
  for (const Column* column : columns) {
    std::vector<std::string> lines;
    for (std::size_t row = 0; row < table.get_row_count(); ++row) {
      if (column->kinds[row] != CellKind::missing) continue;
      dropped[row] = true;
      lines.push_back(std::to_string(table.lines[row]));
    }
    if (lines.empty()) continue;
    locations.push_back(fmt::format("column {} (line{} {})", quote(column->name), lines.size() > 1 ? "s" : "",
                                    format_list(lines, 8)));
  }
  if (locations.empty()) return;
  const std::string location_list = format_list(locations, 6);
  if (!may_drop) {
    throw InputError(fmt::format("{}: cells are missing in {}; {}, or leave those rows out with {}",
                                 table.source, location_list, remedy, format_option("drop_missing")));
  }
  const std::size_t row_count = table.get_row_count();
  table.drop_rows(dropped);
  if (table.get_row_count() == 0)
    throw InputError(fmt::format("{}: every row has a missing cell, in {}", table.source, location_list));
  const std::string report = fmt::format("{} of {} rows, for missing cells in {}",
                                         row_count - table.get_row_count(), row_count, location_list);
  notes.facts.push_back({"dropped", report});
  notes.warnings.push_back(format_option("drop_missing") + " dropped " + report + '.');
}

std::string describe_rows(const Table& table, const std::vector<const Column*>& used) {
  std::string row_names;
  for (const Column& column : table.columns) {
    if (is_row_names_header(column.name) && !std::ranges::contains(used, &column))
      row_names += fmt::format("; column {} is an index", quote(column.name));
  }
  return fmt::format("{}, from {}{}{}{}", table.get_row_count(), table.source,
                     table.has_decimal_commas ? ", read with decimal commas" : "",
                     table.has_index ? "; its unnamed first column is an index" : "", row_names);
}

bool is_row_names_header(const std::string& name) {
  std::string word = to_lower_case(name);
  std::erase_if(word, [](char character) { return std::string_view(" _.-").contains(character); });
  return word == "rownames" || word == "rowname" || is_index_name(name);
}

bool is_whole_number(double value) { return value >= 0 && value == std::floor(value); }

bool is_consecutive_set(std::span<const double> numbers) {
  if (numbers.empty() || !std::ranges::all_of(numbers, is_whole_number)) return false;
  const auto [min, max] = std::ranges::minmax(numbers);
  return max - min + 1 == static_cast<double>(numbers.size()) && are_distinct(numbers);
}

bool are_distinct(std::span<const double> numbers) {
  std::vector<double> sorted(numbers.begin(), numbers.end());
  std::ranges::sort(sorted, [](double a, double b) { return std::is_lt(std::strong_order(a, b)); });
  return std::ranges::adjacent_find(sorted) == sorted.end();
}

bool is_identifier_name(const std::string& name) {
  const std::string word = to_lower_case(name);
  const std::string ending = word.substr(word.find_last_of(" _.-") + 1);
  return ending == "id" || word == "rowid" ||
         (name.size() > 2 && (name.ends_with("Id") || (name.ends_with("ID") && word[1] == name[1])));
}

void require_one_kind(const Table& table, const Column& column, std::string_view advice) {
  if (column.is_categorical) return;
  if (column.has_ambiguous_points) {
    throw InputError(fmt::format("{}: the points in column {} may mark thousands or decimals; {}",
                                 table.source, quote(column.name), format_decimal_mark_advice()));
  }
  const auto number_count = static_cast<std::size_t>(std::ranges::count(column.kinds, CellKind::number));
  const bool mostly_numbers = 2 * number_count >= table.get_row_count();
  const bool all_like_numbers = std::ranges::all_of(column.texts, looks_numeric);
  for (std::size_t row = 0; row < table.get_row_count(); ++row) {
    if (column.kinds[row] == CellKind::text) {
      if (!mostly_numbers && !all_like_numbers) continue;
      throw_non_numeric_error(table, column, row, advice);
    }
    if (!mostly_numbers && !all_like_numbers) {
      throw InputError(
          fmt::format("{}: the number {} stands in a column of text such as {}; if both are categories, name "
                      "the column in {}, and if both are numbers in one unit, in {}",
                      table.format_location(column, row), column.cells[row], quote(column.texts.front()),
                      format_option("categorical"), format_option("numeric")));
    }
    if (!(std::abs(column.cells[row]) <= max_predictor_magnitude)) {
      throw InputError(table.format_location(column, row) + ": the number is infinite, or beyond 1e100");
    }
  }
}

void require_numbers(const Table& table, const Column& column, std::string_view advice) {
  const auto text = std::ranges::find(column.kinds, CellKind::text);
  if (text != column.kinds.end()) throw_non_numeric_error(table, column, text - column.kinds.begin(), advice);
  require_one_kind(table, column, advice);
}

std::optional<bool> parse_binary(const std::string& cell) {
  const std::string word = to_lower_case(cell);
  const std::optional<double> number = parse_with_decimal_comma(cell);
  if (number == 1 || word == "true" || word == "yes") return true;
  if (number == 0 || word == "false" || word == "no") return false;
  return std::nullopt;
}

}  // namespace manychain
