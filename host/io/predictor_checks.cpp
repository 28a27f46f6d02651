#include "host/io/predictor_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/core/unicode.hpp"
#include "host/io/columns.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

// With fewer rows, a real predictor is often 1, 2, 3, ...
constexpr std::size_t min_numbered_row_count = 10;
// Limits the search for a frequency column of any name, which takes rows x predictors^2 steps.
constexpr std::size_t max_frequency_search_cost = 1 << 20;

bool holds_whole_numbers(const Column& column) {
  return column.texts.empty() && std::ranges::all_of(column.cells, is_whole_number);
}

// Names that R, data.table, pandas, Spark, Excel and SAS generate for unnamed row names, and common manual
// ones.
bool is_row_number_name(const std::string& name) {
  static const std::set<std::string> generated{"X",  "X.1",     "X.2", "X1",     "V1",
                                               "rn", "level_0", "_c0", "Column1"};
  static const std::set<std::string> words{"index",      "idx",        "row",    "obs",    "no",
                                           "no.",        "nr",         "nr.",    "#",      "rownumber",
                                           "row_number", "row number", "rownum", "row_num"};
  return generated.contains(name) || words.contains(to_lower_case(name));
}

bool is_row_numbering(const Table& table, const Column& column, bool is_only_predictor) {
  if (!holds_whole_numbers(column)) return false;
  const bool has_index_name = is_identifier_name(column.name) || is_row_number_name(column.name);
  if (table.get_row_count() < min_numbered_row_count)
    return has_index_name && table.get_row_count() > 2 && is_consecutive_set(column.cells);
  // A subset of the rows keeps the original row numbers.
  const bool is_leading = &column == table.columns.data() || is_row_number_name(table.columns[0].name);
  const bool is_in_series = std::ranges::any_of(table.columns, [&](const Column& other) {
    return (column.name == "X" && other.name == "Y") || (column.name == "X1" && other.name == "X2") ||
           (column.name == "V1" && other.name == "V2");
  });
  return is_consecutive_set(column.cells) ||
         (has_index_name && is_leading && !is_only_predictor && are_distinct(column.cells) &&
          (!is_in_series || std::ranges::is_sorted(column.cells)));
}

bool is_frequency_name(const std::string& name) {
  static const std::set<std::string> words{"freq",       "frequency", "n",          "count",    "counts",
                                           "cnt",        "n_obs",     "nobs",       "_freq_",   "_freq",
                                           "fweight",    "anzahl",    "häufigkeit", "effectif", "fréquence",
                                           "frecuencia", "frequenza", "frequência", "aantal",   "antal"};
  return words.contains(make_spelling_key(name));
}

std::size_t count_distinct_rows(const std::vector<const Column*>& columns, std::size_t row_count) {
  std::vector<std::size_t> hashes(row_count);
  for (const Column* column : columns) {
    for (std::size_t row = 0; row < row_count; ++row) {
      const double cell = column->kinds[row] == CellKind::missing ? no_value : column->cells[row];
      hashes[row] = hashes[row] * 1000003 + std::hash<double>()(cell);
    }
  }
  std::ranges::sort(hashes);
  return row_count - std::ranges::unique(hashes).size();
}

// An aggregated table has each combination of the other columns once, so each covariate pattern occurs once
// per response value. If the column's name is not a known frequency name, half of the patterns must occur
// with both values.
bool holds_frequencies(const Table& table, const Column& column, const Column& response,
                       const std::vector<const Column*>& predictors) {
  if (column.name == "Freq") return column.texts.empty();  // R's name; may also hold proportions
  const bool is_named = is_frequency_name(column.name);
  const bool is_searched =
      table.get_row_count() * predictors.size() * predictors.size() <= max_frequency_search_cost &&
      table.get_row_count() >= (&column == &table.columns.back() ? 4 : 8);
  if (!(is_named || is_searched) || !holds_whole_numbers(column) || std::ranges::max(column.cells) <= 1)
    return false;
  std::vector<const Column*> others = predictors;
  std::erase(others, &column);
  const std::size_t pattern_count = count_distinct_rows(others, table.get_row_count());
  others.push_back(&response);
  return (is_named ? pattern_count < table.get_row_count()
                   : 3 * pattern_count <= 2 * table.get_row_count()) &&
         count_distinct_rows(others, table.get_row_count()) == table.get_row_count();
}

}  // namespace

void reject_row_numbers(const Table& table, const std::vector<const Column*>& predictors) {
  for (const Column* column : predictors) {
    const bool is_identifier = column->texts.empty() && table.get_row_count() >= min_numbered_row_count &&
                               is_identifier_name(column->name);
    if (!is_identifier && !is_row_numbering(table, *column, predictors.size() == 1)) continue;
    throw InputError(fmt::format(
        "{}: column {} seems to {}; leave it out or ask for it with {}", table.source, quote(column->name),
        is_identifier ? "be an identifier" : "number the rows", format_option("predictors")));
  }
}

void check_frequency_columns(const Table& table, const Column& response,
                             const std::vector<const Column*>& predictors, bool are_chosen,
                             InputNotes& notes) {
  const auto is_unused_count = [&](const Column* column) {
    return column != &response && is_frequency_name(column->name) &&
           !std::ranges::contains(predictors, column);
  };
  for (const Column* column : are_chosen ? list_columns(table) : predictors) {
    if ((are_chosen && !is_unused_count(column)) || !holds_frequencies(table, *column, response, predictors))
      continue;
    const std::string cause = fmt::format(
        "column {} seems to give the frequency of each row, but the model counts a row as one observation",
        quote(column->name));
    if (are_chosen) {
      notes.warnings.push_back(cause + '.');
      continue;
    }
    throw InputError(
        fmt::format("{}: {}; repeat each row that many times, or list the column in {} if it is a predictor",
                    table.source, cause, format_option("predictors")));
  }
}

}  // namespace manychain
