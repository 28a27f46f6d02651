// Reads an in-memory data frame by the same rules as a CSV file.
#pragma once

#include "host/io/records.hpp"

namespace manychain {

// Validates `frame`, and trims and normalizes its strings as for a file. Throws InputError.
void normalize_frame(DataFrame& frame, const std::string& source);

// Formats the cell as in a CSV file.
std::string format_cell(const NamedColumn& column, std::size_t row);

// Reports 1-based row numbers as line numbers.
void visit_frame(const DataFrame& frame, const RecordVisitor& visitor);

}  // namespace manychain
