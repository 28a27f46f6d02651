// Detection of a CSV file's delimiter and header line.
#pragma once

#include <cstdint>
#include <string>

namespace manychain {

struct CsvLayout {
  char delimiter = ',';
  std::uint32_t header_line = 1;  // rows above it are titles
  bool has_row_names = false;     // with no header cell, as R's write.table writes them
};

// Inspects only the first rows.
CsvLayout find_layout(const std::string& text);

}  // namespace manychain
