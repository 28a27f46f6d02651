// A CSV file as a header and rows of the same width. All table readers use it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "kernels/exec/workers.hpp"
#include "manychain/source.hpp"

namespace manychain {

inline constexpr std::size_t max_column_count = (1 << 20) + 2;
inline constexpr std::size_t max_row_count = 1 << 30;

using Cells = std::span<const std::string>;

struct Header {
  std::vector<std::string> names;  // distinct, but empty for an index column and for empty columns
  char delimiter = ',';
};

// Whether `name` is empty, or is the name that pandas or readr gives an unnamed index.
bool is_index_name(const std::string& name);

using RowCallback = std::function<void(Cells cells, std::uint32_t line)>;

// Lets threads read a large file in rounds of chunks.
struct ChunkVisitor {
  kernels::Workers* workers = nullptr;
  // Returns the row callback for a chunk. Its line numbers are relative to the chunk's start.
  std::function<RowCallback(std::size_t chunk)> begin;
  // Receives the number of lines before each valid chunk; the round's later chunks are discarded.
  std::function<void(std::span<const std::uint32_t> lines_before)> end_round;
};

struct RecordVisitor {
  std::function<void(const Header&)> on_header;
  RowCallback on_row;

  // If it returns false for the first row, the columns are named by their 1-based indices.
  std::function<bool(Cells cells, std::uint32_t line)> is_header{};

  ChunkVisitor chunks{};
};

// Cells are split at commas, semicolons or tabs. Titles above the header and empty rows are skipped. Throws
// InputError.
void read_records(const std::string& text, const std::string& source, const RecordVisitor& visitor);

void read_records(Source source, const RecordVisitor& visitor);

}  // namespace manychain
