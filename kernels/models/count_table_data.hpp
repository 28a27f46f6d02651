// The device data of a zero-inflated Poisson table.
#pragma once

#include <cstdint>
#include <utility>

namespace manychain::kernels {

struct CountTableData {
  using SizeClasses = std::integer_sequence<std::uint32_t>;

  std::uint32_t row_count;
  std::uint32_t column_count;
  const double* totals;               // of each row, then of each column
  const std::uint32_t* zero_offsets;  // column_count + 1 offsets into zero_rows
  const std::uint32_t* zero_rows;
};

}  // namespace manychain::kernels
