// Text cells that hold a quantity and not a category: dates, times, and numbers with a unit.
#pragma once

#include <optional>
#include <string>

#include "host/io/table.hpp"

namespace manychain {

// Throws InputError if most of the column's texts are quantities. Ranges and ordinals are categories.
void reject_measurements(const Table& table, const Column& column);

// Converts the column's texts to numbers and returns their common unit. Throws InputError if there is no
// common unit.
std::string convert_measurements(const Table& table, Column& column, std::optional<DecimalMark> decimal_mark);

}  // namespace manychain
