#include "host/io/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "host/core/text.hpp"
#include "host/core/unicode.hpp"
#include "manychain/errors.hpp"

namespace manychain {

void Column::replace_texts(const std::vector<double>& numbers) {
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (kinds[row] != CellKind::text) continue;
    kinds[row] = CellKind::number;
    cells[row] = numbers[static_cast<std::size_t>(cells[row])];
  }
  texts = {};
}

bool is_missing_token(const std::string& cell) {
  static constexpr std::array<std::string_view, 10> spellings{"",    "<na>", "na", "n/a", "#n/a",
                                                              "nan", "null", ".",  "?",   "-"};
  return cell.size() <= 4 && std::ranges::contains(spellings, to_lower_case(cell));
}

const Column& Table::column(const std::string& name) const {
  const auto match = std::ranges::find(columns, normalize_nfc(name).value_or(name), &Column::name);
  if (match != columns.end()) return *match;
  const auto has_same_key = [key = make_spelling_key(name)](const Column& column) {
    return make_spelling_key(column.name) == key;
  };
  if (std::ranges::count_if(columns, has_same_key) == 1) return *std::ranges::find_if(columns, has_same_key);
  const auto names = std::ranges::to<std::vector>(std::views::transform(columns, &Column::name));
  throw InputError(fmt::format("{}: {}", source, describe_unknown_name("column", name, names)));
}

Column& Table::column(const std::string& name) {
  return columns[&std::as_const(*this).column(name) - columns.data()];
}

std::string Table::format_location(const Column& column, std::size_t row) const {
  return fmt::format("{}, line {}, column {}", source, lines[row], quote(column.name));
}

void Table::drop_rows(const std::vector<bool>& dropped) {
  const auto drop_from = [&](auto& items) {
    std::size_t kept = 0;
    for (std::size_t row = 0; row < items.size(); ++row) {
      if (!dropped[row]) items[kept++] = items[row];
    }
    items.resize(kept);
  };
  drop_from(lines);
  for (Column& column : columns) {
    drop_from(column.kinds);
    drop_from(column.cells);
    std::vector<std::string> old_texts = std::exchange(column.texts, {});
    std::vector<double> indices(old_texts.size(), -1);
    for (std::size_t row = 0; row < get_row_count(); ++row) {
      if (column.kinds[row] != CellKind::text) continue;
      const auto old = static_cast<std::size_t>(column.cells[row]);
      if (indices[old] < 0) {
        indices[old] = static_cast<double>(column.texts.size());
        column.texts.push_back(std::move(old_texts[old]));
      }
      column.cells[row] = indices[old];
    }
  }
}

}  // namespace manychain
