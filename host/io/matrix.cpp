#include "host/io/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/text.hpp"
#include "host/io/csv_layout.hpp"
#include "host/io/csv_rows.hpp"
#include "host/io/number_marks.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

struct Row {
  std::uint32_t line;
  std::vector<std::string> cells;  // excluding empty cells
};

std::vector<Row> read_rows(const std::string& text, const std::string& source, const CsvLayout& layout) {
  const char delimiter = text.find(layout.delimiter) == std::string::npos ? ' ' : layout.delimiter;
  std::vector<Row> rows;
  for_each_csv_row({text}, source, delimiter, [&](std::span<const std::string> cells, std::uint32_t line) {
    if (line < layout.header_line) return true;
    Row& row = rows.emplace_back(Row{line, {cells.begin(), cells.end()}});
    std::erase(row.cells, "");
    return true;
  });
  return rows;
}

// Placeholder headers, such as R's V1, V2 and pandas' 0, 1, give the identity order.
std::vector<std::size_t> get_header_order(std::span<const std::string> header, const std::string& source,
                                          const std::vector<std::string>& names) {
  std::vector<std::size_t> order(names.size());
  std::ranges::iota(order, 0);
  const auto is_known = [&](const std::string& cell) { return std::ranges::contains(names, cell); };
  const auto is_placeholder = [](const std::string& cell) {
    return cell.find_first_not_of("0123456789", 1) == std::string::npos;
  };
  if (std::ranges::none_of(header, is_known) && std::ranges::all_of(header, is_placeholder)) return order;
  for (std::size_t j = 0; j < header.size(); ++j) {
    const std::string name = header[j] == "(Intercept)" ? "Intercept" : header[j];
    if (!is_known(name)) throw InputError(source + ": " + describe_unknown_name("coefficient", name, names));
    if (std::ranges::count(header, header[j]) > 1)
      throw InputError(fmt::format("{}: {} is in the header twice", source, quote(name)));
    order[j] = std::ranges::find(names, name) - names.begin();
  }
  return order;
}

// Returns nullopt if every mark in the matrix may group thousands.
std::optional<DecimalMark> find_decimal_mark(std::span<const Row> rows, char delimiter) {
  bool has_decimal_point = delimiter == ',';
  for (const Row& row : rows) {
    for (const std::string& cell : row.cells) {
      if (!parse_with_decimal_comma(cell)) continue;
      if (cell.contains(',') && !may_group_thousands(cell, ',')) return DecimalMark::comma;
      has_decimal_point = has_decimal_point || (cell.contains('.') && !may_group_thousands(cell, '.'));
    }
  }
  return has_decimal_point ? std::optional(DecimalMark::point) : std::nullopt;
}

// A thousands mark is read only if the user has given the decimal mark.
double parse_entry(const Row& row, std::size_t column, std::optional<DecimalMark> mark, bool is_mark_given,
                   const std::string& source) {
  const std::string& cell = row.cells[column];
  const auto may_group = [&](DecimalMark other, char character) {
    return mark != other && may_group_thousands(cell, character);
  };
  const bool is_ambiguous =
      !is_mark_given && (may_group(DecimalMark::point, '.') || may_group(DecimalMark::comma, ','));
  const std::optional<double> number = parse_marked_number(cell, mark.value_or(DecimalMark::point));
  if (is_ambiguous || !number || !std::isfinite(*number)) {
    throw InputError(fmt::format("{}, line {}, column {}: {} is not a plain, finite number{}", source,
                                 row.line, column + 1, quote(cell),
                                 is_ambiguous ? fmt::format("; {}", format_decimal_mark_advice()) : ""));
  }
  return *number;
}

}  // namespace

std::vector<double> parse_square_matrix(const std::string& text, const std::string& source,
                                        const std::vector<std::string>& names,
                                        std::optional<DecimalMark> decimal_mark) {
  const std::size_t size = names.size();
  const CsvLayout layout = find_layout(text);
  const std::vector<Row> rows = read_rows(text, source, layout);
  const auto throw_shape_error = [&](const std::string& actual_shape) {
    throw InputError(fmt::format("{}: {}, but the matrix must be {} x {}, for {}", source, actual_shape, size,
                                 size, format_list(names, 8)));
  };
  if (rows.size() != size && rows.size() != size + 1)
    throw_shape_error(fmt::format("there are {} rows", rows.size()));
  const bool has_header = rows.size() > size;
  // Labels require a header, so that a matrix with one extra row and column is not read as labelled.
  for (const Row& row : rows) {
    const bool is_labelled = has_header && row.cells.size() == size + 1 &&
                             (rows[0].cells.size() == size || !parse_number(rows[0].cells.back()));
    if (row.cells.size() != size && !is_labelled)
      throw_shape_error(fmt::format("line {} has {} cells", row.line, row.cells.size()));
  }

  if (has_header && parse_number(rows[0].cells.back()) && rows[0].cells.back() != std::to_string(size - 1)) {
    throw_shape_error(fmt::format("line {} is neither a header nor one of {} rows", rows[0].line, size));
  }

  const auto get_last_cells = [&](const Row& row) { return std::span(row.cells).last(size); };
  const std::vector<std::size_t> order =
      get_header_order(has_header ? get_last_cells(rows[0]) : std::span(names), source, names);
  const std::optional<DecimalMark> mark =
      find_decimal_mark(rows, layout.delimiter).or_else([&] { return decimal_mark; });
  std::vector<double> entries(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    const Row& row = rows[rows.size() - size + i];
    if (row.cells.size() > size && std::ranges::contains(names, row.cells[0]) &&
        row.cells[0] != names[order[i]]) {
      throw InputError(
          fmt::format("{}, line {}: the rows must be in the order of the columns", source, row.line));
    }
    for (std::size_t j = 0; j < size; ++j)
      entries[order[i] * size + order[j]] =
          parse_entry(row, row.cells.size() - size + j, mark, decimal_mark.has_value(), source);
  }
  return entries;
}

}  // namespace manychain
