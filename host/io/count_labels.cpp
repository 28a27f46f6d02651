#include "host/io/count_labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>
#include <string_view>
#include <utility>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/core/unicode.hpp"
#include "host/io/columns.hpp"
#include "host/io/number_marks.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

// This many counts are rarely sorted by coincidence.
constexpr std::size_t min_sequence_length = 5;

bool is_label_word(const std::string& word) {
  static const std::set<std::string> words{
      "index",  "label",   "name",    "no",       "nr",       "code",     "row",       "site",  "plot",
      "sample", "station", "subject", "transect", "quadrat",  "location", "replicate", "visit", "year",
      "yr",     "month",   "week",    "day",      "date",     "jahr",     "année",     "annee", "año",
      "ano",    "anno",    "jaar",    "år",       "standort", "sitio",    "parcela"};
  return words.contains(word);
}

// Such as "year", "Site No." or "plot_id", but not "Site 1".
bool is_label_name(const std::string& name) {
  std::string key = make_spelling_key(name);
  std::erase_if(key, [](char character) { return std::string_view("._-#").contains(character); });
  for (const std::string_view suffix : {"", "no", "nr", "num", "number", "id", "code", "name"}) {
    if (key.ends_with(suffix) && is_label_word(key.substr(0, key.size() - suffix.size()))) return true;
  }
  return name == "#" || is_identifier_name(name);
}

// Such as "Survey year" or "Trap No."
bool ends_with_label_word(std::string_view name) {
  if (name.ends_with('.')) name.remove_suffix(1);
  return is_label_word(make_spelling_key(name.substr(name.find_last_of(" ._-") + 1)));
}

bool is_year(double number) { return number >= 1800 && number <= 2100; }

bool are_years(const std::vector<double>& numbers) {
  return numbers.size() > 1 && std::ranges::all_of(numbers, is_year);
}

std::vector<double> collect_numbers(const Column& column) {
  std::vector<double> numbers;
  for (std::size_t row = 0; row < column.cells.size(); ++row) {
    if (column.kinds[row] == CellKind::number) numbers.push_back(column.cells[row]);
  }
  return numbers;
}

// Whether most cells are text, and not all texts are numbers with thousands marks.
bool is_mostly_text(const Column& column) {
  const auto is_number = [](const std::string& text) { return parse_with_either_mark(text).has_value(); };
  return std::ranges::count(column.kinds, CellKind::text) >
             std::ranges::count(column.kinds, CellKind::number) &&
         !std::ranges::all_of(column.texts, is_number);
}

bool is_label_column(const Column& column, bool is_first, bool has_index) {
  if (!is_first) return is_mostly_text(column) && is_label_name(column.name);
  const std::vector<double> numbers = collect_numbers(column);
  const bool is_row_numbering = !has_index && numbers.size() >= min_sequence_length &&
                                std::ranges::is_sorted(numbers) && is_consecutive_set(numbers);
  return is_mostly_text(column) || is_row_numbering || is_label_name(column.name);
}

// Returns the evidence that `column` holds labels, or null.
const char* find_label_evidence(const Column& column, bool is_first) {
  if (is_label_name(column.name) || ends_with_label_word(column.name)) return "its name";
  const std::vector<double> numbers = collect_numbers(column);
  if (are_years(numbers)) return "its values, which may be years";
  if (numbers.size() < 3) return nullptr;
  const bool is_sorted = std::ranges::is_sorted(numbers);
  // The probability that counts are consecutive decreases with their number, and is far smaller if they are
  // also sorted.
  const std::size_t min_length = !is_sorted                   ? 2 * min_sequence_length
                                 : is_first && numbers[0] > 0 ? 3
                                                              : min_sequence_length;
  if (numbers.size() >= min_length && is_consecutive_set(numbers)) return "its consecutive values";
  const bool is_ascending = is_first && is_sorted && numbers.size() >= min_sequence_length &&
                            numbers[0] > 0 && std::set(numbers.begin(), numbers.end()).size() >= 3;
  return is_ascending ? "its rising values" : nullptr;
}

}  // namespace

bool is_count_header(Cells cells, const std::string& location) {
  std::vector<double> numbers;
  std::size_t name_count = 0;  // after the first cell, which may be a row's label
  for (std::size_t j = 0; j < cells.size(); ++j) {
    if (is_missing_token(cells[j])) continue;
    if (const std::optional<double> number = parse_with_either_mark(cells[j])) {
      numbers.push_back(*number);
    } else if (j > 0) {
      ++name_count;
    }
  }
  if (numbers.empty() || name_count > numbers.size()) return true;
  if (name_count == 0 && !are_distinct(numbers) && !are_years(numbers) && !is_label_name(cells[0]))
    return false;
  // Numbers name the columns if they are in order, and either are years or follow a name for the labels.
  if (std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater())) {
    const bool is_sequence = numbers.size() > 2 || (numbers.size() == 2 && is_consecutive_set(numbers));
    if (is_sequence && (are_years(numbers) || is_label_name(cells[0]) || is_row_names_header(cells[0])))
      return true;
    if (are_years(numbers) && is_label_name(cells[0])) return true;
  }
  throw InputError(fmt::format("{} could be a header or counts; give {} or {}", location,
                               format_option("first_row", "header"), format_option("first_row", "counts")));
}

void reject_second_header(const Table& table, const std::vector<const Column*>& columns) {
  const auto holds_year = [](std::size_t row) {
    return [row](const Column* column) {
      return column->kinds[row] == CellKind::number && is_year(column->cells[row]);
    };
  };
  if (table.get_row_count() < 2 || columns.size() < 2 || !std::ranges::all_of(columns, holds_year(0)) ||
      std::ranges::any_of(columns, holds_year(1)))
    return;
  throw InputError(fmt::format(
      "{}: this row may be a second header, of years; remove it, or give {} if only the first row is one",
      table.format_location(*columns[0], 0), format_option("first_row", "header")));
}

std::vector<const Column*> choose_label_columns(const Table& table,
                                                const std::optional<std::vector<std::string>>& names) {
  std::vector<const Column*> labels;
  for (const Column& column : table.columns) {
    if (names ? column.name.empty() : is_row_names_header(column.name)) labels.push_back(&column);
  }
  if (names) {
    for (const std::string& name : *names) labels.push_back(&table.column(name));
    return labels;
  }
  const bool has_index = !labels.empty();
  bool is_first = true;    // among the non-index columns
  bool is_leading = true;  // no counts precede it
  for (const Column& column : table.columns) {
    if (is_row_names_header(column.name)) continue;
    if (is_label_column(column, std::exchange(is_first, false), has_index)) {
      labels.push_back(&column);
    } else if (const char* evidence = find_label_evidence(column, std::exchange(is_leading, false))) {
      throw InputError(
          fmt::format("{}: column {} may hold labels and not counts, to judge by {}; list all the columns "
                      "that hold no counts in {}, or give {}",
                      table.source, quote(column.name), evidence, format_option("labels"),
                      format_option("labels", "none")));
    }
  }
  return labels;
}

}  // namespace manychain
