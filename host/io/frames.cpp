#include "host/io/frames.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "host/core/text.hpp"
#include "host/core/unicode.hpp"
#include "host/io/csv_rows.hpp"
#include "host/io/number_marks.hpp"
#include "manychain/errors.hpp"

namespace manychain {

void normalize_frame(DataFrame& frame, const std::string& source) {
  const auto throw_input_error = [&](const std::string& cause) { throw InputError(source + ": " + cause); };
  const auto normalize_text = [](std::string& text) {
    text = normalize_nfc(trim_spaces(text)).value_or(text);
  };
  if (frame.empty() || frame[0].values.empty()) throw_input_error("there are no rows");
  if (frame[0].values.size() > max_row_count)
    throw_input_error(fmt::format("the limit is {} rows", max_row_count));
  std::set<std::string> names;
  for (NamedColumn& column : frame) {
    normalize_text(column.name);
    if (!names.insert(column.name).second) throw_input_error("two columns are named " + quote(column.name));
    if (column.values.size() != frame[0].values.size()) {
      throw_input_error(fmt::format("column {} has {} rows, and the first has {}", quote(column.name),
                                    column.values.size(), frame[0].values.size()));
    }
    if (column.levels.empty()) continue;
    for (std::string& level : column.levels) normalize_text(level);
    for (const double index : column.values) {
      if (index < 0 || index >= static_cast<double>(column.levels.size()))
        throw_input_error(fmt::format("column {} has no level {}", quote(column.name), index));
    }
  }
}

std::string format_cell(const NamedColumn& column, std::size_t row) {
  const double value = column.values[row];
  if (std::isnan(value)) return "";
  if (!column.levels.empty()) return column.levels[static_cast<std::size_t>(value)];
  return format_number(value);
}

void visit_frame(const DataFrame& frame, const RecordVisitor& visitor) {
  Header header;
  for (const NamedColumn& column : frame) header.names.push_back(column.name);
  visitor.on_header(header);
  std::vector<std::string> cells(frame.size());
  for (std::uint32_t row = 0; row < frame[0].values.size(); ++row) {
    for (std::size_t j = 0; j < frame.size(); ++j) cells[j] = format_cell(frame[j], row);
    visitor.on_row(cells, row + 1);
  }
}

}  // namespace manychain
