#include "host/io/csv_rows.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "host/core/unicode.hpp"
#include "manychain/errors.hpp"

namespace manychain {

std::string_view trim_spaces(std::string_view cell) {
  static constexpr std::array<std::string_view, 4> spaces{" ", "\t", "\u00a0", "\u3000"};
  const auto may_be_space = [](char character) { return static_cast<signed char>(character) <= ' '; };
  for (std::size_t before = 0;
       cell.size() != before && !cell.empty() && (may_be_space(cell.front()) || may_be_space(cell.back()));) {
    before = cell.size();
    for (const std::string_view space : spaces) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return cell;
}

namespace {

// Collects cells until a row ends. libcsv is C, so its callbacks only store and never throw.
struct RowBuffer {
  std::vector<std::string> cells;
  std::size_t cell_count = 0;
  bool is_complete = false;
  bool is_ascii_only = true;  // all ASCII

  static void on_cell(void* bytes, std::size_t size, void* buffer) noexcept {
    auto& self = *static_cast<RowBuffer*>(buffer);
    const std::string_view cell = trim_spaces({static_cast<const char*>(bytes), size});
    if (self.cell_count == self.cells.size()) self.cells.emplace_back();
    self.cells[self.cell_count++] = cell;
  }

  static void on_row(int /*terminator*/, void* buffer) noexcept {
    static_cast<RowBuffer*>(buffer)->is_complete = true;
  }

  void normalize_cells(const std::string& source, std::uint32_t line) {
    for (std::size_t j = 0; j < cell_count; ++j) {
      if (is_ascii(cells[j])) continue;
      std::optional<std::string> text = normalize_nfc(cells[j]);
      if (!text)
        throw InputError(fmt::format("{}, line {}, column {}: the text is not UTF-8; save the file as UTF-8",
                                     source, line, j + 1));
      cells[j] = std::move(*text);
    }
  }

  bool flush(const std::string& source, std::uint32_t line, const RowVisitor& visit) {
    if (!is_complete) return true;
    if (!std::exchange(is_ascii_only, true)) normalize_cells(source, line);
    const std::span<const std::string> row(cells.data(), cell_count);
    is_complete = false;
    cell_count = 0;
    return std::ranges::all_of(row, &std::string::empty) || visit(row, line);
  }
};

struct Parser : csv_parser {
  explicit Parser(char delimiter) : csv_parser() {
    csv_init(this, CSV_STRICT_FINI | CSV_STRICT);
    csv_set_delim(this, static_cast<unsigned char>(delimiter));
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(this); }
};

}  // namespace

// Searches in chunks, to avoid scanning the whole file for a line terminator that it does not use.
std::string_view get_first_line(std::string_view text) {
  constexpr std::size_t chunk_size = 256;
  for (std::size_t start = 0; start < text.size(); start += chunk_size) {
    const std::string_view chunk = text.substr(start, chunk_size);
    const std::size_t line_feed = chunk.find('\n');
    const std::size_t end = std::min(line_feed, chunk.substr(0, line_feed).find('\r'));
    if (end < chunk.size())
      return text.substr(0, start + end + (text.substr(start + end).starts_with("\r\n") ? 2 : 1));
  }
  return text;
}

CsvText for_each_csv_row(CsvText input, const std::string& source, char delimiter, const RowVisitor& visit) {
  auto& [text, line] = input;
  Parser parser(delimiter);
  RowBuffer row;
  std::uint32_t row_start = line + 1;
  const auto throw_quote_error = [&] {
    throw InputError(fmt::format("{}, line {}, column {}: a quote is out of place or is never closed", source,
                                 row_start, row.cell_count + 1));
  };
  while (!text.empty()) {
    const std::string_view line_text = get_first_line(text);
    text.remove_prefix(line_text.size());
    ++line;
    row.is_ascii_only = row.is_ascii_only && is_ascii(line_text);
    if (csv_parse(&parser, line_text.data(), line_text.size(), RowBuffer::on_cell, RowBuffer::on_row, &row) !=
        line_text.size()) {
      throw_quote_error();
    }
    if (row.is_complete) row_start = line + 1;
    if (!row.flush(source, line, visit)) return input;
  }
  if (csv_fini(&parser, RowBuffer::on_cell, RowBuffer::on_row, &row) != 0) throw_quote_error();
  row.flush(source, line, visit);
  return input;
}

}  // namespace manychain
