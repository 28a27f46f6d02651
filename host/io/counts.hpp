// A CSV table of counts.
#pragma once

#include <string>
#include <vector>

#include "host/core/notes.hpp"
#include "host/io/table.hpp"

namespace manychain {

inline constexpr std::uint32_t max_count_table_extent = 1U << 20;
inline constexpr double max_count_table_cell_count = 1 << 28;

struct Counts {
  std::uint32_t row_count = 0;
  std::uint32_t column_count = 0;
  std::vector<double> cells;  // column-major
  InputNotes notes{};
};

// The table may have a header, label columns and totals. Throws InputError.
Counts read_counts(Source input, bool drop_missing = false, const CountLayout& layout = {});

// Throws InputError if the size exceeds the limits.
void check_count_table_size(std::size_t row_count, std::size_t column_count);

}  // namespace manychain
