// Numeric columns that describe a table's rows, and must not become predictors unless the user lists them.
#pragma once

#include <vector>

#include "host/core/notes.hpp"
#include "host/io/table.hpp"

namespace manychain {

// Throws InputError for row numbers and identifiers.
void reject_row_numbers(const Table& table, const std::vector<const Column*>& predictors);

// Throws InputError for a predictor that holds each row's observation count. If `are_chosen`, only warns
// about such a column that is not in `predictors`.
void check_frequency_columns(const Table& table, const Column& response,
                             const std::vector<const Column*>& predictors, bool are_chosen,
                             InputNotes& notes);

}  // namespace manychain
