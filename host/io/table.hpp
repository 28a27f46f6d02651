// A CSV file as columns of numbers and text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/io/records.hpp"
#include "manychain/models.hpp"

namespace manychain {

enum class CellKind : std::uint8_t { number, text, missing };

struct Column {
  std::string name;
  std::vector<CellKind> kinds;
  std::vector<double> cells;          // a number, or the index of a text
  std::vector<std::string> texts;     // distinct, in order of first appearance
  bool has_ambiguous_points = false;  // its points may be thousands marks or decimal points
  bool is_categorical = false;        // set by the user; the column then has no number cells

  const std::string& text(std::size_t row) const { return texts[static_cast<std::size_t>(cells[row])]; }

  // Replaces each text cell with a number. `numbers` is parallel to `texts`.
  void replace_texts(const std::vector<double>& numbers);
};

// Whether `cell` is empty, NA, null or similar.
bool is_missing_token(const std::string& cell);

struct Table {
  std::string source;
  std::vector<Column> columns;
  std::vector<std::uint32_t> lines;  // the file's line number of each row
  bool has_decimal_commas = false;
  bool has_index = false;  // a first column with no name

  std::size_t get_row_count() const { return lines.size(); }

  // Ignores letter case and spaces unless they distinguish two columns.
  const Column& column(const std::string& name) const;
  Column& column(const std::string& name);

  // Returns "data.csv, line 7, column 'age'".
  std::string format_location(const Column& column, std::size_t row) const;

  // Also removes the texts that occur only in the dropped rows.
  void drop_rows(const std::vector<bool>& dropped);
};

struct TableOptions {
  std::vector<std::string> text_columns{};  // their numbers are kept as text
  decltype(RecordVisitor::is_header) is_header{};
  kernels::Workers* workers = nullptr;
  std::optional<DecimalMark> decimal_mark{};
  bool keeps_index = false;  // as a column with an empty name
};

// Omits a file's unnamed columns. Throws InputError.
Table read_table(Source source, const TableOptions& options = {});

}  // namespace manychain
