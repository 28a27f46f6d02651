// A document as aligned text for a terminal.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <sstream>
#include <utility>

#include "host/core/unicode.hpp"
#include "host/output/document.hpp"
#include "manychain/report.hpp"

namespace manychain {
namespace {

constexpr std::size_t line_width = 110;
constexpr std::size_t footer_capacity = 4096;

// fmt pads by display width, so what it adds to a wide field gives the width of the text.
std::size_t compute_display_width(const std::string& text) {
  if (is_ascii(text)) return text.size();
  const std::size_t field = 2 * text.size();
  return field - (fmt::formatted_size("{:{}}", text, field) - text.size());
}

void append_aligned(const TextTable& table, std::string& text) {
  const auto for_each_row = [&](auto visit) {
    if (!table.header.empty()) visit(table.header);
    std::ranges::for_each(table.rows, visit);
  };
  std::vector<std::size_t> widths;
  for_each_row([&](const std::vector<std::string>& row) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t j = 0; j < row.size(); ++j)
      widths[j] = std::max(widths[j], compute_display_width(row[j]));
  });
  const std::size_t row_size = std::accumulate(widths.begin(), widths.end(), 2 * widths.size());
  text.reserve(text.size() + (1 + table.rows.size()) * row_size + footer_capacity);
  if (!text.empty() && !widths.empty()) text += '\n';
  for_each_row([&](const std::vector<std::string>& row) {
    for (std::size_t j = 0; j < row.size(); ++j) {
      const std::size_t padding = widths[j] - compute_display_width(row[j]);
      const std::size_t before = j < table.text_column_count ? 0 : padding;
      text.append(before, ' ').append(printable(row[j])).append(padding - before + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  });
}

std::string wrap_paragraph(const std::string& paragraph, const std::string& indent) {
  std::istringstream words(printable(paragraph));
  std::string text;
  std::string line;
  for (std::string word; words >> word; line += word) {
    if (line.empty()) continue;
    const bool fits = line.size() + 1 + word.size() <= line_width;
    if (fits) {
      line += ' ';
    } else {
      text += std::exchange(line, indent) + '\n';
    }
  }
  return text + line + '\n';
}

}  // namespace

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char character) { return character < ' ' || character == 0x7F; }, '?');
  return text;
}

std::string render_text(const Document& document) {
  std::string text;
  const auto add = [&](const std::string& block) {
    text.append(text.empty() || block.empty() ? "" : "\n").append(block);
  };
  TextTable facts{2};
  for (const ModelFact& fact : document.facts) facts.rows.push_back({fact.label, fact.text});
  append_aligned(facts, text);
  for (const TextTable& table : document.tables) append_aligned(table, text);
  if (!document.legend.empty()) add(wrap_paragraph(document.legend, ""));
  std::string conclusions;
  for (const std::string& conclusion : document.conclusions)
    conclusions += wrap_paragraph("- " + conclusion, "  ");
  add(conclusions);
  if (!document.diagnostics.empty()) add(document.diagnostics + '\n');
  return text;
}

}  // namespace manychain
