// Detection of the header row and the label columns of a count table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/io/table.hpp"

namespace manychain {

// Whether a file's first row is a header. Throws InputError, prefixed with `location`, if that is ambiguous.
bool is_count_header(Cells cells, const std::string& location);

// Returns any unnamed index column and the columns in `names`. Without `names`, detects the label columns,
// and throws InputError for a column that may hold either labels or counts.
std::vector<const Column*> choose_label_columns(const Table& table,
                                                const std::optional<std::vector<std::string>>& names);

// Throws InputError if the first row of counts has only years and the second has none.
void reject_second_header(const Table& table, const std::vector<const Column*>& columns);

}  // namespace manychain
