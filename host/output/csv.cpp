#include "host/output/csv.hpp"

#include <csv.h>

#include "manychain/report.hpp"

namespace manychain {

std::string quote_csv_text(std::string text) {
  text = printable(std::move(text));
  if (text.find_first_of("=+-@") == 0) text.insert(text.begin(), '\'');
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), ' ');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

}  // namespace manychain
