// A square matrix in a text file, with a row and a column for each coefficient.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "manychain/models.hpp"

namespace manychain {

// Cells are split as in a table, or at spaces. Rows may have labels. A header may list the coefficient names
// in any order. Returns the entries in the order of `names`, or throws InputError. `decimal_mark` applies
// unless the file determines the mark.
std::vector<double> parse_square_matrix(const std::string& text, const std::string& source,
                                        const std::vector<std::string>& names,
                                        std::optional<DecimalMark> decimal_mark = {});

}  // namespace manychain
