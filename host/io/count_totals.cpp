#include "host/io/count_totals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <string>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/core/unicode.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

// A count n equals a sum of other counts with probability at most about 1 / (n + 1). These are the minimum
// odds against coincidence for classifying a row or column as a total, at the table's edge and in its
// interior.
constexpr double min_edge_odds = 20;
constexpr double min_inner_odds = 1e4;

// "Sum" and "All" also abbreviate a season and a species, so they match only in the last position.
bool is_total_name(const std::string& name, bool is_last) {
  static const std::set<std::string> last_words{"sum",     "sums",  "all",    "(all)", "rowsum", "rowsums",
                                                "colsums", "summe", "gesamt", "somme", "suma",   "totaal"};
  return to_lower_case(name).contains("total") || (is_last && last_words.contains(make_spelling_key(name)));
}

// The elementwise sum of some rows or columns.
struct SliceSum {
  std::vector<double> values;
  std::size_t term_count = 0;  // excluding all-zero slices

  void add(const std::vector<double>& slice) {
    values.resize(slice.size());
    bool is_zero = true;
    for (std::size_t k = 0; k < slice.size(); ++k) {
      if (!(slice[k] > 0)) continue;
      values[k] += slice[k];
      is_zero = false;
    }
    term_count += is_zero ? 0 : 1;
  }

  // Whether `slice` is the sum of two or more other terms. Its missing cells match anything.
  bool has_total(const std::vector<double>& slice, bool is_term, double min_odds) const {
    if (term_count < (is_term ? 3 : 2)) return false;
    double odds = 1;
    for (std::size_t k = 0; k < slice.size(); ++k) {
      if (std::isnan(slice[k])) continue;
      if (values[k] != slice[k] * (is_term ? 2 : 1)) return false;
      odds *= slice[k] + 1;
    }
    return odds >= min_odds;
  }
};

// Marks each slice that sums all the others, those before it, or those since the previous total.
template <class GetCell>
void mark_sums(std::vector<bool>& is_total, std::size_t slice_length, GetCell get_cell) {
  std::vector<double> slice(slice_length);
  const auto load_slice = [&](std::size_t index) {
    for (std::size_t k = 0; k < slice_length; ++k) slice[k] = get_cell(index, k);
  };
  const auto get_min_odds = [&](std::size_t index) {
    return index == 0 || index + 1 == is_total.size() ? min_edge_odds : min_inner_odds;
  };
  SliceSum overall;
  SliceSum section;
  for (std::size_t i = 0; i < is_total.size(); ++i) {
    load_slice(i);
    is_total[i] = is_total[i] || overall.has_total(slice, false, get_min_odds(i)) ||
                  section.has_total(slice, false, get_min_odds(i));
    if (is_total[i]) {
      section = {};
    } else {
      overall.add(slice);
      section.add(slice);
    }
  }
  for (std::size_t i = 0; i < is_total.size(); ++i) {
    load_slice(i);
    is_total[i] = is_total[i] || overall.has_total(slice, true, get_min_odds(i));
  }
}

double get_count(const Column& column, std::size_t row) {
  return column.kinds[row] == CellKind::number ? column.cells[row] : no_value;
}

}  // namespace

void remove_totals(Table& table, const std::vector<const Column*>& labels,
                   std::vector<const Column*>& columns, bool may_drop, InputNotes& notes) {
  std::vector<bool> total_rows(table.get_row_count());
  for (std::size_t row = 0; row < table.get_row_count(); ++row) {
    total_rows[row] = std::ranges::any_of(labels, [&](const Column* column) {
      return column->kinds[row] == CellKind::text &&
             is_total_name(column->text(row), row + 1 == table.get_row_count());
    });
  }
  std::vector<bool> total_columns(columns.size());
  for (std::size_t j = 0; j < columns.size(); ++j)
    total_columns[j] = columns.size() > 1 && is_total_name(columns[j]->name, j + 1 == columns.size());
  mark_sums(total_rows, columns.size(),
            [&](std::size_t row, std::size_t j) { return get_count(*columns[j], row); });
  mark_sums(total_columns, table.get_row_count(),
            [&](std::size_t j, std::size_t row) { return get_count(*columns[j], row); });

  std::vector<std::string> locations;
  std::vector<const Column*> kept;
  for (std::size_t row = 0; row < table.get_row_count(); ++row) {
    if (total_rows[row]) locations.push_back(fmt::format("line {}", table.lines[row]));
  }
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (total_columns[j]) locations.push_back("column " + quote(columns[j]->name));
    if (!total_columns[j]) kept.push_back(columns[j]);
  }
  if (locations.empty()) return;
  if (!may_drop) {
    throw InputError(
        fmt::format("{}: the table seems to have a margin of totals, in {}; give {} to leave totals out, or "
                    "{} if they are counts",
                    table.source, format_list(locations, 6), format_option("totals", "drop"),
                    format_option("totals", "keep")));
  }
  columns = std::move(kept);
  table.drop_rows(total_rows);
  notes.facts.push_back({"totals", "left out: " + format_list(locations, 6)});
}

}  // namespace manychain
