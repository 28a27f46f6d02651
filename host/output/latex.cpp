// A document as a LaTeX fragment that needs no package.
#include <fmt/format.h>

#include <map>

#include "host/output/document.hpp"
#include "manychain/report.hpp"

namespace manychain {
namespace {

// Brackets and stars are braced because, after \\ or \item, they would be read as arguments.
std::string escape_latex(const std::string& text) {
  static const std::map<char, std::string> replacements{{'\\', "\\textbackslash{}"},
                                                        {'^', "\\textasciicircum{}"},
                                                        {'~', "\\textasciitilde{}"},
                                                        {'<', "\\textless{}"},
                                                        {'>', "\\textgreater{}"},
                                                        {'|', "\\textbar{}"},
                                                        {'`', "\\textasciigrave{}"},
                                                        {'"', "\\texttt{\"}"},
                                                        {'[', "{[}"},
                                                        {']', "{]}"},
                                                        {'*', "{*}"}};
  std::string escaped_text;
  for (const char character : printable(text)) {
    if (character == '-' && escaped_text.ends_with('-')) escaped_text += "{}";
    if (std::string_view("{}$&#_%").contains(character)) escaped_text += '\\';
    escaped_text += replacements.contains(character) ? replacements.at(character) : std::string(1, character);
  }
  return escaped_text;
}

// Numbers and intervals in math mode, with powers of ten.
std::string format_latex_number(const std::string& cell) {
  if (cell == "-") return "--";
  if (cell.empty() || cell.find_first_not_of("0123456789.e+-[], ") != std::string::npos)
    return escape_latex(cell);
  std::string math;
  for (std::size_t position = 0; position < cell.size();) {
    std::size_t length = 0;
    math += cell[position] == 'e'
                ? fmt::format("{{\\times}}10^{{{}}}", std::stoi(cell.substr(position + 1), &length))
                : cell.substr(position, 1);
    position += 1 + length;
  }
  return '$' + math + '$';
}

std::string render_latex_row(const std::vector<std::string>& cells, std::size_t text_column_count) {
  std::string line;
  for (std::size_t j = 0; j < cells.size(); ++j)
    line += (j > 0 ? " & " : "") +
            (j < text_column_count ? escape_latex(cells[j]) : format_latex_number(cells[j]));
  return line + " \\\\\n";
}

std::string render_latex_paragraph(const std::string& latex) { return "\\noindent " + latex + "\n\n"; }

}  // namespace

std::string render_latex(const Document& document) {
  std::string text;
  for (const ModelFact& fact : document.facts)
    text += render_latex_paragraph("\\textbf{" + fact.label + ":} " + escape_latex(fact.text));
  for (const TextTable& table : document.tables) {
    text += fmt::format("\\begin{{center}}\\footnotesize\n\\begin{{tabular}}{{{}{}}}\n\\hline\n{}\\hline\n",
                        std::string(table.text_column_count, 'l'),
                        std::string(table.header.size() - table.text_column_count, 'r'),
                        render_latex_row(table.header, table.header.size()));
    for (const auto& row : table.rows)
      text += row.empty() ? "\\noalign{\\smallskip}\n" : render_latex_row(row, table.text_column_count);
    text += "\\hline\n\\end{tabular}\n\\end{center}\n\n";
  }
  if (!document.legend.empty()) text += render_latex_paragraph(escape_latex(document.legend));
  if (!document.conclusions.empty()) {
    text += "\\begin{itemize}\n";
    for (const std::string& conclusion : document.conclusions)
      text += "\\item " + escape_latex(conclusion) + '\n';
    text += "\\end{itemize}\n\n";
  }
  if (!document.diagnostics.empty()) text += render_latex_paragraph(document.diagnostics);
  for (const std::string& warning : document.warnings)
    text += render_latex_paragraph("\\textbf{Warning:} " + escape_latex(warning));
  return text;
}

}  // namespace manychain
