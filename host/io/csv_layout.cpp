#include "host/io/csv_layout.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "host/core/text.hpp"
#include "host/io/csv_rows.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr std::size_t max_inspected_row_count = 60;

struct RowShape {
  std::uint32_t line;
  std::size_t cell_count;
  std::size_t width;  // up to the last non-empty cell
  bool has_number;
  std::string first;
};

using Rows = std::vector<RowShape>;

Rows read_first_rows(const std::string& text, char delimiter) {
  Rows rows;
  try {
    for_each_csv_row({text}, "", delimiter, [&](std::span<const std::string> cells, std::uint32_t line) {
      std::size_t width = cells.size();
      while (cells[width - 1].empty()) --width;
      const auto is_number = [](const std::string& cell) {
        return parse_with_decimal_comma(cell).has_value();
      };
      rows.push_back({line, cells.size(), width, std::ranges::any_of(cells, is_number), cells[0]});
      return rows.size() < max_inspected_row_count;
    });
  } catch (const InputError&) {
    return rows;  // quoted cells parse only with their own delimiter
  }
  return rows;
}

std::size_t compute_median_width(Rows rows) {
  std::ranges::sort(rows, {}, &RowShape::width);
  return rows.empty() ? 0 : rows[rows.size() / 2].width;
}

// Row names are distinct, and are all text or all whole numbers. A data column that only lacks its name
// rarely meets both conditions.
bool have_row_names(std::span<const RowShape> rows, std::size_t header_cell_count) {
  std::set<std::string> names;
  std::size_t whole_number_count = 0;
  for (const RowShape& row : rows) {
    const std::optional<double> number = parse_with_decimal_comma(row.first);
    if (row.cell_count != header_cell_count + 1 || (number && *number != std::floor(*number)) ||
        !names.insert(row.first).second)
      return false;
    whole_number_count += number ? 1 : 0;
  }
  const auto is_full = [](const RowShape& row) { return row.width == row.cell_count; };
  return rows.size() > 1 && std::ranges::any_of(rows, is_full) &&
         (whole_number_count == 0 || whole_number_count == rows.size());
}

// A title may contain delimiters, but the next row then holds the column names.
Rows::const_iterator find_header(const Rows& rows, std::size_t width) {
  return std::ranges::find_if(rows, [&](const RowShape& row) {
    const RowShape* const next = &row == &rows.back() ? nullptr : &row + 1;
    const bool is_title =
        next != nullptr && row.width < next->width && !next->has_number && rows.back().has_number;
    return row.width >= std::max<std::size_t>(2, width - 1) && !is_title;
  });
}

}  // namespace

// Commas are tried last, since they may also be decimal marks.
CsvLayout find_layout(const std::string& text) {
  const Rows by_commas = read_first_rows(text, ',');
  const auto matches_first = [&](const RowShape& row) {
    return row.cell_count == by_commas.front().cell_count;
  };
  const bool commas_fit =
      by_commas.size() > 1 && by_commas.front().width > 1 && std::ranges::all_of(by_commas, matches_first);
  for (const char delimiter : {'\t', ';', ','}) {
    const Rows rows = delimiter == ',' ? by_commas : read_first_rows(text, delimiter);
    const std::size_t width = compute_median_width(rows);
    const auto header = width < 2 ? rows.end() : find_header(rows, width);
    // A header with commas takes precedence over semicolons in the free text of most rows.
    if (header == rows.end() || (delimiter != ',' && commas_fit && header != rows.begin())) continue;
    return {delimiter, header->line, have_row_names({header + 1, rows.end()}, header->cell_count)};
  }
  return {};
}

}  // namespace manychain
