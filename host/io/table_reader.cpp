// Builds a Table from CSV rows or a data frame.
#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "host/core/text.hpp"
#include "host/io/frames.hpp"
#include "host/io/number_marks.hpp"
#include "host/io/table.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

// Returns the values of the column's texts if all parse with a decimal comma and at least one comma cannot be
// a thousands mark.
std::optional<std::vector<double>> parse_decimal_commas(const Column& column) {
  const auto is_ambiguous = [](const std::string& text) { return may_group_thousands(text, ','); };
  if (std::ranges::all_of(column.texts, is_ambiguous)) return std::nullopt;
  std::vector<double> numbers;
  for (const std::string& text : column.texts) {
    const std::optional<double> number = parse_with_decimal_comma(text);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

// Faster than std::count, which widens every byte.
std::size_t count_line_feeds(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

class TableBuilder {
 public:
  TableBuilder(const std::string& source, const TableOptions& options) : options_(options) {
    table_.source = source;
  }

  void read_header(const Header& header) {
    delimiter_ = header.delimiter;
    table_.has_index = header.names.front().empty();
    for (std::size_t j = 0; j < header.names.size(); ++j) {
      if (header.names[j].empty() && !(j == 0 && options_.keeps_index)) continue;
      cell_indices_.push_back(j);
      table_.columns.emplace_back().name = header.names[j];
    }
    for (const std::string& name : options_.text_columns) table_.column(name).is_categorical = true;
    text_indices_.resize(cell_indices_.size());
    points_.resize(cell_indices_.size());
  }

  void reserve(std::size_t row_count) {
    table_.lines.reserve(row_count);
    for (Column& column : table_.columns) {
      column.kinds.reserve(row_count);
      column.cells.reserve(row_count);
    }
  }

  void consume_frame(DataFrame& frame) {
    Header header;
    for (const NamedColumn& input : frame) header.names.push_back(input.name);
    read_header(header);
    table_.lines.resize(frame[0].values.size());
    std::ranges::iota(table_.lines, 1);
    for (std::size_t j = 0; j < cell_indices_.size(); ++j) {
      NamedColumn& input = frame[cell_indices_[j]];
      Column& column = table_.columns[j];
      column.is_categorical = column.is_categorical || input.is_categorical;
      if (column.is_categorical || !input.levels.empty()) {
        for (std::size_t row = 0; row < table_.get_row_count(); ++row) add_cell(j, format_cell(input, row));
        continue;
      }
      column.cells = std::move(input.values);
      column.kinds.reserve(table_.get_row_count());
      for (const double cell : column.cells)
        column.kinds.push_back(std::isnan(cell) ? CellKind::missing : CellKind::number);
    }
  }

  void add_row(Cells cells, std::uint32_t line) {
    table_.lines.push_back(line);
    for (std::size_t j = 0; j < cell_indices_.size(); ++j) add_cell(j, cells[cell_indices_[j]]);
  }

  void append(const std::deque<TableBuilder>& chunks, std::span<const std::uint32_t> lines_before) {
    options_.workers->for_each(cell_indices_.size(), 1, [&](std::size_t j) {
      for (std::size_t i = 0; i < lines_before.size(); ++i) append_column(j, chunks[i]);
    });
    for (std::size_t i = 0; i < lines_before.size(); ++i) {
      for (const std::uint32_t line : chunks[i].table_.lines) table_.lines.push_back(lines_before[i] + line);
    }
  }

  // Keeps the header and the allocated capacity.
  void clear() {
    table_.lines.clear();
    for (std::size_t j = 0; j < cell_indices_.size(); ++j) {
      table_.columns[j].kinds.clear();
      table_.columns[j].cells.clear();
      table_.columns[j].texts.clear();
      text_indices_[j].clear();
      points_[j] = {};
    }
  }

  Table finish() {
    if (table_.get_row_count() == 0) throw InputError(table_.source + " has no rows below its header");
    table_.has_decimal_commas = options_.decimal_mark == DecimalMark::comma;
    if (!options_.decimal_mark) resolve_decimal_marks();
    return std::move(table_);
  }

 private:
  void resolve_decimal_marks() {
    bool may_have_decimal_commas = delimiter_ != ',';
    for (std::size_t j = 0; j < points_.size(); ++j) {
      Column& column = table_.columns[j];
      if (points_[j].has_point() || column.is_categorical) continue;
      const std::optional<std::vector<double>> numbers = parse_decimal_commas(column);
      if (!numbers) continue;
      may_have_decimal_commas = true;
      if (delimiter_ == ',') continue;  // a quoted "1,2" may then be a list
      column.replace_texts(*numbers);
      table_.has_decimal_commas = true;
    }
    const bool has_decimal_points = std::ranges::any_of(points_, &PointUsage::has_decimal_point);
    const bool expects_points =
        !table_.has_decimal_commas && (has_decimal_points || !may_have_decimal_commas);
    for (std::size_t j = 0; j < points_.size(); ++j)
      table_.columns[j].has_ambiguous_points = points_[j].is_ambiguous(expects_points);
  }

  void add_cell(std::size_t j, const std::string& cell) {
    Column& column = table_.columns[j];
    const auto add = [&](CellKind kind, double value) {
      column.kinds.push_back(kind);
      column.cells.push_back(value);
    };
    const std::optional<double> number = column.is_categorical ? std::nullopt
                                         : options_.decimal_mark
                                             ? parse_marked_number(cell, *options_.decimal_mark)
                                             : parse_number(cell);
    if (number) points_[j].add(cell, *number);
    if (number && std::isfinite(*number)) return add(CellKind::number, *number);
    if (is_missing_token(cell)) return add(CellKind::missing, 0);
    if (number) return add(CellKind::number, *number);
    add(CellKind::text, intern_text(j, column.is_categorical ? strip_zero_fraction(cell) : cell));
  }

  double intern_text(std::size_t j, std::string text) {
    std::vector<std::string>& texts = table_.columns[j].texts;
    const auto [entry, is_new] = text_indices_[j].try_emplace(std::move(text), texts.size());
    if (is_new) texts.push_back(entry->first);
    return static_cast<double>(entry->second);
  }

  void append_column(std::size_t j, const TableBuilder& chunk) {
    const Column& from = chunk.table_.columns[j];
    Column& to = table_.columns[j];
    const std::size_t first = to.cells.size();
    to.kinds.append_range(from.kinds);
    to.cells.append_range(from.cells);
    points_[j].merge(chunk.points_[j]);
    std::vector<double> indices;
    indices.reserve(from.texts.size());
    for (const std::string& text : from.texts) indices.push_back(intern_text(j, text));
    for (std::size_t row = first; !indices.empty() && row < to.cells.size(); ++row) {
      if (to.kinds[row] == CellKind::text) to.cells[row] = indices[static_cast<std::size_t>(to.cells[row])];
    }
  }

  const TableOptions& options_;
  Table table_;
  char delimiter_ = ',';
  std::vector<std::size_t> cell_indices_;  // each column's index among a row's cells
  std::vector<PointUsage> points_;
  std::vector<std::unordered_map<std::string, std::size_t>> text_indices_;
};

}  // namespace

Table read_table(Source source, const TableOptions& options) {
  if (auto* const frame = std::get_if<DataFrame>(&source.contents)) {
    normalize_frame(*frame, source.name);
    TableBuilder builder(source.name, options);
    builder.consume_frame(*frame);
    return builder.finish();
  }
  const std::string text = read_text(source);
  const std::string name = get_source_name(source);
  TableBuilder builder(name, options);
  Header header;
  std::deque<TableBuilder> chunks;
  const auto on_header = [&](const Header& read) {
    builder.read_header(header = read);
    builder.reserve(std::min(count_line_feeds(text) + 1, text.size() / header.names.size()));
  };
  const auto begin_chunk = [&](std::size_t i) {
    if (i == chunks.size()) chunks.emplace_back(name, options).read_header(header);
    chunks[i].clear();
    return std::bind_front(&TableBuilder::add_row, &chunks[i]);
  };
  const auto end_round = [&](std::span<const std::uint32_t> lines) { builder.append(chunks, lines); };
  read_records(text, name,
               {on_header,
                std::bind_front(&TableBuilder::add_row, &builder),
                options.is_header,
                {options.workers, begin_chunk, end_round}});
  return builder.finish();
}

}  // namespace manychain
