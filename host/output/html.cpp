// A result as one page, with no script and nothing to fetch.
#include <fmt/format.h>

#include <algorithm>

#include "host/core/spelling.hpp"
#include "host/output/document.hpp"
#include "host/output/figures.hpp"
#include "host/output/svg.hpp"
#include "manychain/report.hpp"

namespace manychain {
namespace {

constexpr std::size_t max_plotted_quantity_count = 12;

constexpr const char* html_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body{font:15px/1.45 system-ui,sans-serif;color:#1b1b1b;background:#fff;max-width:1300px;margin:2em auto;padding:0 1em}
h1{font-size:1.5em}h2{font-size:1.2em;margin-top:1.8em}h3{font-size:1em;margin-bottom:.3em}
dl{display:grid;grid-template-columns:max-content auto;gap:.1em 1em}dt{color:#555}dd{margin:0;overflow-wrap:anywhere}
pre{background:#f4f4f4;padding:.7em;white-space:pre-wrap;overflow-wrap:anywhere}
.trusted,.untrusted{padding:.2em .9em;border-left:5px solid #009e73;background:#eef8f4}
.untrusted{border-color:#d55e00;background:#fdf0e8}
.scroll{overflow-x:auto;margin:1em 0}table{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}
th,td{padding:.15em .55em;text-align:right;white-space:nowrap}th{border-bottom:1px solid #888}.name{text-align:left}
tbody+tbody{border-top:1px solid #ddd}.note{color:#555;font-size:13px}.key{margin-right:1.2em;white-space:nowrap}
.figures{display:flex;flex-wrap:wrap;gap:.5em 1.2em}figure{margin:0}figcaption{font-size:13px;color:#555}
svg{max-width:100%;font-size:11px;fill:#333}.grid{stroke:#e6e6e6}
</style>
)";

std::string render_element(const char* tag, const std::string& text, const char* attributes = "") {
  return fmt::format("<{0}{2}>{1}</{0}>", tag, escape_html(text), attributes);
}

std::string render_html_table(const TextTable& table) {
  const auto line = [&](const std::vector<std::string>& cells, const char* tag) {
    std::string html = "<tr>";
    for (std::size_t j = 0; j < cells.size(); ++j)
      html += render_element(tag, cells[j], j < table.text_column_count ? R"( class="name")" : "");
    return html + "</tr>\n";
  };
  std::string html = R"(<div class="scroll"><table><thead>)" + line(table.header, "th") + "</thead><tbody>";
  for (const auto& row : table.rows) html += row.empty() ? "</tbody><tbody>" : line(row, "td");
  return html + "</tbody></table></div>\n";
}

std::string render_kernel_legend(const RunRecord& run) {
  std::string html = "<p>";
  for (std::size_t kernel = 0; kernel < run.kernels.size(); ++kernel) {
    html += fmt::format(R"(<span class="key"><span style="color:{}">&#9679;</span> {}</span> )",
                        get_series_colour(kernel), escape_html(run.kernels[kernel].kernel));
  }
  return html + "</p>\n";
}

// Empty for a quantity that has neither plots nor a figure of the caller's.
std::string render_quantity_section(const Result& result, const std::string& quantity, std::string figures) {
  std::vector<QuantityPlot> plots;
  std::ranges::copy_if(result.plots, std::back_inserter(plots),
                       [&](const QuantityPlot& plot) { return plot.quantity == quantity; });
  if (!plots.empty()) figures += plot_density(plots) + plot_autocorrelation(plots);
  for (const QuantityPlot& plot : plots) figures += plot_traces(plot);
  if (figures.empty()) return figures;
  return render_element("h3", quantity) +
         (result.run.kernels.size() > 1 ? render_kernel_legend(result.run) : "") +
         R"(<div class="figures">)" + figures + "</div>\n";
}

std::string render_page(const Result& result, const Document& document, const std::string& title,
                        const std::string& command, const std::string& overview,
                        const std::string& sections) {
  std::string html =
      html_head + render_element("title", title) + "</head><body>\n" + render_element("h1", title);
  html += fmt::format(R"(<div class="{}">)", result.converged ? "trusted" : "untrusted") +
          render_element("p", document.diagnostics);
  for (const std::string& warning : document.warnings) html += render_element("p", "Warning: " + warning);
  html += "</div>\n<dl>";
  for (const ModelFact& fact : document.facts)
    html += render_element("dt", fact.label) + render_element("dd", fact.text);
  html += "</dl>\n" + render_element("pre", command, R"( id="command")");
  if (!document.conclusions.empty()) {
    html += render_element("h2", "Conclusions") + "<ul>";
    for (const std::string& conclusion : document.conclusions) html += render_element("li", conclusion);
    html += "</ul>\n";
  }
  html += overview + render_element("h2", "Tables");
  for (const TextTable& table : document.tables) html += render_html_table(table);
  html += render_element("p", document.legend, R"( class="note")");
  if (!sections.empty()) {
    html += render_element("h2", "Quantities") +
            render_element(
                "p",
                fmt::format("At most {} quantities are drawn; {} chooses them. Indicators have no traces.",
                            max_plotted_quantity_count, format_option("quantities")),
                R"( class="note")") +
            sections;
  }
  return html + "</body></html>\n";
}

}  // namespace

std::string to_html(const SampleResult& result, const std::string& command) {
  std::string sections;
  for (const QuantityPlot& plot : result.plots)
    sections += render_quantity_section(result, plot.quantity, "");
  return render_page(result, make_document(result),
                     "manychain: posterior of the " + result.run.model + " model", command, "", sections);
}

std::string to_html(const CompareResult& result, const std::string& command) {
  const auto is_next_quantity = [&](const VarianceRow& row) {
    return row.quantity != result.rows.front().quantity;
  };
  const auto rows_per_quantity =
      static_cast<std::size_t>(std::ranges::find_if(result.rows, is_next_quantity) - result.rows.begin());
  const auto plotted_rows =
      std::span(result.rows)
          .first(std::min(result.rows.size(), max_plotted_quantity_count * rows_per_quantity));
  std::string sections;
  for (std::size_t first = 0; first + rows_per_quantity <= plotted_rows.size(); first += rows_per_quantity) {
    const bool is_thinned = rows_per_quantity > result.run.kernels.size();
    sections += render_quantity_section(
        result, plotted_rows[first].quantity,
        is_thinned ? plot_variance_by_stride(plotted_rows.subspan(first, rows_per_quantity), result.run)
                   : "");
  }
  const std::string forest = render_element("h2", "Variance ratios") + render_kernel_legend(result.run) +
                             plot_variance_ratios(plotted_rows, result.run);
  return render_page(result, make_document(result),
                     "manychain: kernels compared on the " + result.run.model + " model", command, forest,
                     sections);
}

}  // namespace manychain
