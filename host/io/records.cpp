#include "host/io/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "host/core/text.hpp"
#include "host/io/csv_layout.hpp"
#include "host/io/csv_rows.hpp"
#include "host/io/frames.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

class RecordReader {
 public:
  RecordReader(const std::string& source, CsvLayout layout, const RecordVisitor& visitor)
      : source_(source), layout_(layout), visitor_(visitor) {}

  void add(Cells cells, std::uint32_t line) {
    if (line < layout_.header_line) return;
    if (header_line_ == 0) {
      const bool is_header = !visitor_.is_header || layout_.has_row_names || visitor_.is_header(cells, line);
      read_header(cells, line, is_header);
      if (is_header) return;
    }
    const Cells row = validate_row(cells, line);
    add_row_count(1);
    visitor_.on_row(row, line);
  }

  // A chunk fails if it has a syntax error or ends inside quotes. The text from that chunk on is returned for
  // sequential reading, which distinguishes the two cases and knows the line numbers.
  CsvText read_in_chunks(CsvText rest) {
    const ChunkVisitor& visitor = visitor_.chunks;
    const std::size_t bytes = std::max(min_chunk_bytes, chunk_bytes_per_column * names_.size());
    while (rest.text.size() > 2 * bytes) {
      std::vector<Chunk> chunks;
      for (std::string_view remaining = rest.text;
           !remaining.empty() && chunks.size() < chunks_per_thread * visitor.workers->threads();) {
        const std::size_t cut = std::min(bytes, remaining.size());
        chunks.push_back({remaining.substr(0, cut + get_first_line(remaining.substr(cut)).size()),
                          visitor.begin(chunks.size())});
        remaining.remove_prefix(chunks.back().text.size());
      }
      visitor.workers->for_each(chunks.size(), 1, [&](std::size_t i) { try_read_chunk(chunks[i]); });
      std::vector<std::uint32_t> lines_before;
      for (const Chunk& chunk : chunks) {
        if (!chunk.line_count) break;
        add_row_count(chunk.row_count);
        lines_before.push_back(rest.lines_before);
        rest = {rest.text.substr(chunk.text.size()), rest.lines_before + *chunk.line_count};
      }
      visitor.end_round(lines_before);
      if (lines_before.size() < chunks.size()) break;
    }
    return rest;
  }

  bool has_header() const { return header_line_ > 0; }

 private:
  static constexpr std::size_t min_chunk_bytes = 1 << 18;
  static constexpr std::size_t chunk_bytes_per_column = 1 << 10;  // amortizes a chunk's per-column overhead
  static constexpr std::size_t chunks_per_thread = 8;

  struct Chunk {
    std::string_view text;
    RowCallback on_row;
    std::size_t row_count = 0;
    std::optional<std::uint32_t> line_count{};  // nullopt if parsing failed
  };

  void try_read_chunk(Chunk& chunk) const {
    std::size_t row_count = 0;
    const auto visit = [&](Cells cells, std::uint32_t line) {
      chunk.on_row(validate_row(cells, line), line);
      ++row_count;
      return true;
    };
    try {
      chunk.line_count = for_each_csv_row({chunk.text}, source_, layout_.delimiter, visit).lines_before;
      chunk.row_count = row_count;
    } catch (const InputError&) {
      chunk.line_count.reset();
    }
  }

  void add_row_count(std::size_t row_count) {
    row_count_ += row_count;
    if (row_count_ > max_row_count)
      throw InputError(fmt::format("{} is past the limit of {} rows", source_, max_row_count));
  }

  Cells validate_row(Cells cells, std::uint32_t line) const {
    if (cells.size() < names_.size()) throw_ragged_row_error(cells, line, cells.size());
    for (const std::size_t j : unnamed_) {
      if (!cells[j].empty())
        throw_input_error(header_line_, j,
                          "the column has no name, but line " + std::to_string(line) + " has a cell in it");
    }
    for (std::size_t j = names_.size(); j < cells.size(); ++j) {
      if (!cells[j].empty()) throw_ragged_row_error(cells, line, j);
    }
    return cells.first(names_.size());
  }

  void read_header(Cells cells, std::uint32_t line, bool has_names) {
    header_line_ = line;
    while (cells.back().empty()) cells = cells.first(cells.size() - 1);
    if (cells.size() >= max_column_count)
      throw_input_error(line, max_column_count - 1,
                        fmt::format("the limit is {} columns", max_column_count - 1));
    if (layout_.has_row_names) names_.emplace_back();
    for (const std::string& cell : cells)
      names_.push_back(has_names || cell.empty() ? cell : std::to_string(names_.size() + 1));

    std::size_t j = 0;
    for (; j < names_.size() && is_index_name(names_[j]); ++j) names_[j].clear();
    for (std::unordered_map<std::string_view, std::size_t> indices_by_name; j < names_.size(); ++j) {
      if (names_[j].empty()) {
        unnamed_.push_back(j);
      } else if (const auto [first, is_new] = indices_by_name.emplace(names_[j], j); !is_new) {
        throw_input_error(
            line, j,
            fmt::format("two columns are named {}, this and column {}; the first row must be a header of "
                        "distinct names",
                        quote(names_[j]), first->second + 1));
      }
    }
    visitor_.on_header({names_, layout_.delimiter});
  }

  [[noreturn]] void throw_input_error(std::uint32_t line, std::size_t column,
                                      const std::string& cause) const {
    throw InputError(fmt::format("{}, line {}, column {}: {}", source_, line, column + 1, cause));
  }

  [[noreturn]] void throw_ragged_row_error(Cells cells, std::uint32_t line, std::size_t column) const {
    const bool may_be_decimal_comma = cells.size() > names_.size() && layout_.delimiter == ',';
    throw_input_error(
        line, column,
        fmt::format("the row has {} cells, but the header on line {} has {}{}", cells.size(), header_line_,
                    names_.size(), may_be_decimal_comma ? "; a cell with a comma in it needs quotes" : ""));
  }

  const std::string& source_;
  CsvLayout layout_;
  const RecordVisitor& visitor_;
  std::uint32_t header_line_ = 0;
  std::vector<std::string> names_;
  std::vector<std::size_t> unnamed_;
  std::size_t row_count_ = 0;
};

}  // namespace

bool is_index_name(const std::string& name) {
  return name.empty() || name.starts_with("Unnamed: 0") || name == "...1";
}

void read_records(const std::string& text, const std::string& source, const RecordVisitor& visitor) {
  const CsvLayout layout = find_layout(text);
  RecordReader records(source, layout, visitor);
  const auto read = [&](CsvText part, bool header_only) {
    return for_each_csv_row(part, source, layout.delimiter, [&](Cells cells, std::uint32_t line) {
      records.add(cells, line);
      return !header_only || !records.has_header();
    });
  };
  const CsvText body = read({text}, true);
  if (!records.has_header()) throw InputError(source + " has no header");
  read(visitor.chunks.workers == nullptr ? body : records.read_in_chunks(body), false);
}

void read_records(Source source, const RecordVisitor& visitor) {
  auto* const frame = std::get_if<DataFrame>(&source.contents);
  if (frame == nullptr) return read_records(read_text(source), get_source_name(source), visitor);
  normalize_frame(*frame, source.name);
  visit_frame(*frame, visitor);
}

}  // namespace manychain
