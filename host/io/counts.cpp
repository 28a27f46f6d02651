#include "host/io/counts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <variant>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/io/columns.hpp"
#include "host/io/count_labels.hpp"
#include "host/io/count_totals.hpp"
#include "host/io/number_marks.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double max_count = 1e9;

Counts encode_counts(Table& table, const std::vector<const Column*>& columns, bool drop_missing,
                     InputNotes notes) {
  check_count_table_size(table.get_row_count(), columns.size());
  handle_missing_cells(table, columns, drop_missing, "write 0 where nothing was counted", notes);

  Counts counts{static_cast<std::uint32_t>(table.get_row_count()),
                static_cast<std::uint32_t>(columns.size()),
                {},
                std::move(notes)};
  for (const Column* column : columns) {
    require_numbers(
        table, *column,
        "correct the cell, or list all the columns that hold no counts in " + format_option("labels"));
    for (std::size_t row = 0; const double count : column->cells) {
      if (!(count >= 0 && count <= max_count) || count != std::floor(count)) {
        throw InputError(
            fmt::format("{}: {} is {}; a count is a whole number from 0 to 1e9{}",
                        table.format_location(*column, row), count, count < 0 ? "negative" : "no count",
                        may_group_thousands(fmt::format("{:.3f}", count), '.') && count > 0
                            ? "; if a point marks thousands, give " + format_option("decimal_mark", "comma")
                            : ""));
      }
      counts.cells.push_back(count);
      ++row;
    }
  }
  counts.notes.facts.insert(
      counts.notes.facts.begin(),
      {"table", fmt::format("{} rows and {} columns, {} cells of them 0, from {}", counts.row_count,
                            counts.column_count, std::ranges::count(counts.cells, 0), table.source)});
  return counts;
}

}  // namespace

void check_count_table_size(std::size_t row_count, std::size_t column_count) {
  if (row_count < 1 || column_count < 1 || std::max(row_count, column_count) > max_count_table_extent ||
      static_cast<double>(row_count * column_count) > max_count_table_cell_count) {
    throw InputError(
        fmt::format("a table of counts has 1 to {} rows and columns, and at most {} cells, not {} x {}",
                    max_count_table_extent, max_count_table_cell_count, row_count, column_count));
  }
}

Counts read_counts(Source input, bool drop_missing, const CountLayout& layout) {
  const std::string source = get_source_name(input);
  if (layout.first_row == FirstRow::counts && std::holds_alternative<DataFrame>(input.contents))
    throw InputError(fmt::format("{} has column names, so {} does not apply", source,
                                 format_option("first_row", "counts")));
  bool has_header = true;
  const auto is_header = [&](Cells cells, std::uint32_t line) {
    return has_header = layout.first_row ? layout.first_row == FirstRow::header
                                         : is_count_header(cells, fmt::format("{}, line {}", source, line));
  };
  Table table = read_table(
      std::move(input), {.is_header = is_header, .decimal_mark = layout.decimal_mark, .keeps_index = true});
  const std::vector<const Column*> labels = choose_label_columns(table, layout.labels);
  std::vector<const Column*> columns = list_columns(table);
  std::erase_if(columns, [&](const Column* column) { return std::ranges::contains(labels, column); });
  if (!layout.first_row) reject_second_header(table, columns);
  InputNotes notes;
  if (layout.totals != Totals::keep)
    remove_totals(table, labels, columns, layout.totals == Totals::drop, notes);
  if (columns.empty()) throw InputError(source + " has no column of counts");

  Counts counts = encode_counts(table, columns, drop_missing, std::move(notes));
  std::string coding =
      has_header ? fmt::format("the columns are {} to {}", columns.front()->name, columns.back()->name)
                 : "there is no header";
  for (const Column* column : labels)
    coding +=
        fmt::format("; {} labels the rows", column->name.empty() ? "the index" : "column " + column->name);
  counts.notes.facts.push_back({"coding", labels.empty() ? coding + "; all hold counts" : coding});
  return counts;
}

}  // namespace manychain
