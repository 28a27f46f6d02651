// Text as a CSV cell that a spreadsheet opens safely.
#pragma once

#include <string>

namespace manychain {

// In quotes. A spreadsheet would run a cell that starts like a formula even so; an apostrophe keeps it text.
std::string quote_csv_text(std::string text);

}  // namespace manychain
