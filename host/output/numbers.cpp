#include "host/output/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace manychain {
namespace {

int get_decimal_exponent(double value) { return static_cast<int>(std::floor(std::log10(std::abs(value)))); }

}  // namespace

std::string format_fixed(double value, int decimals) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, decimals);
}

std::string format_significant(double value, int significant_digits) {
  if (value == 0 || !std::isfinite(value)) return format_fixed(value, 0);
  const int exponent = get_decimal_exponent(value);
  if (exponent < -4 || exponent >= std::max(6, significant_digits))
    return fmt::format("{:.{}e}", value, significant_digits - 1);
  return format_fixed(value, std::max(0, significant_digits - 1 - exponent));
}

std::string format_to_error(double value, double error) {
  if (!std::isfinite(value)) return format_fixed(value, 0);
  if (!(error > 0) || value == 0) return fmt::format("{:.6g}", value);
  return format_significant(value,
                            std::clamp(get_decimal_exponent(value) - get_decimal_exponent(error) + 2, 1, 12));
}

}  // namespace manychain
