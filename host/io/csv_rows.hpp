// CSV text as rows of cells, through libcsv.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace manychain {

std::string_view trim_spaces(std::string_view cell);

// Receives a row's cells and the number of its last line. Returns whether to continue.
using RowVisitor = std::function<bool(std::span<const std::string> cells, std::uint32_t line)>;

// Text that starts at a row boundary.
struct CsvText {
  std::string_view text;
  std::uint32_t lines_before = 0;
};

// Cells are trimmed and normalized to NFC. Empty rows are skipped. Returns the unread remainder.
CsvText for_each_csv_row(CsvText input, const std::string& source, char delimiter, const RowVisitor& visit);

// Up to and including the first LF, CRLF or CR.
std::string_view get_first_line(std::string_view text);

}  // namespace manychain
