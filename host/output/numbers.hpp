// Number formatting for tables. Each function returns "-" for NaN.
#pragma once

#include <string>

namespace manychain {

std::string format_significant(double value, int significant_digits);
std::string format_fixed(double value, int decimals);

// With the digits that its error makes meaningful.
std::string format_to_error(double value, double error);

}  // namespace manychain
