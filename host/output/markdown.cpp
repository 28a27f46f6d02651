// A document as GitHub-flavoured Markdown.
#include "host/output/document.hpp"
#include "manychain/report.hpp"

namespace manychain {
namespace {

std::string escape_markdown(const std::string& text) {
  static constexpr std::string_view markup = "\\`*_[]<>|&~#!$@";
  std::string escaped_text;
  for (const char character : printable(text)) {
    // A slash or a stop could otherwise complete a bare address, which would become a link.
    const bool starts_link = (character == '/' && escaped_text.ends_with(':')) ||
                             (character == '.' && escaped_text.ends_with("www"));
    if (starts_link || markup.contains(character)) escaped_text += '\\';
    escaped_text += character;
  }
  return escaped_text;
}

std::string render_markdown_row(const std::vector<std::string>& cells, std::size_t text_column_count) {
  std::string line = "|";
  for (std::size_t j = 0; j < cells.size(); ++j)
    line += ' ' + (j < text_column_count ? escape_markdown(cells[j]) : cells[j]) + " |";
  return line + '\n';
}

}  // namespace

std::string render_markdown(const Document& document) {
  std::string text;
  for (const ModelFact& fact : document.facts)
    text += "- **" + fact.label + ":** " + escape_markdown(fact.text) + '\n';
  for (const TextTable& table : document.tables) {
    text += '\n' + render_markdown_row(table.header, 0) + '|';
    for (std::size_t j = 0; j < table.header.size(); ++j)
      text += j < table.text_column_count ? ":--|" : "--:|";
    text += '\n';
    for (const auto& row : table.rows)
      text += row.empty() ? "" : render_markdown_row(row, table.text_column_count);
  }
  if (!document.legend.empty()) text += '\n' + escape_markdown(document.legend) + '\n';
  if (!document.conclusions.empty()) text += '\n';
  for (const std::string& conclusion : document.conclusions)
    text += "- " + escape_markdown(conclusion) + '\n';
  if (!document.diagnostics.empty()) text += '\n' + document.diagnostics + '\n';
  for (const std::string& warning : document.warnings)
    text += "\n**Warning:** " + escape_markdown(warning) + '\n';
  return text;
}

}  // namespace manychain
