// The margins of a table of counts: rows and columns that sum others, or are named as totals.
#pragma once

#include <vector>

#include "host/core/notes.hpp"
#include "host/io/table.hpp"

namespace manychain {

// Removes the totals from `table` and from `columns`, the count columns. Throws InputError instead unless
// `may_drop`.
void remove_totals(Table& table, const std::vector<const Column*>& labels,
                   std::vector<const Column*>& columns, bool may_drop, InputNotes& notes);

}  // namespace manychain
