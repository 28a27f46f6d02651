// The choice of format, and CSV, which is the main list of the JSON.
#include <cmath>

#include "host/output/csv.hpp"
#include "host/output/document.hpp"
#include "host/output/json.hpp"
#include "manychain/report.hpp"

namespace manychain {
namespace {

std::string format_csv_cell(const Json& value) {
  if (value.is_null() || (value.is_number() && !std::isfinite(value.get<double>()))) return "";
  return value.is_string() ? quote_csv_text(value.get<std::string>()) : value.dump();
}

std::string render_csv(const Json& rows) {
  static constexpr std::string_view interval = "_interval";
  std::string header;
  std::string body;
  for (const Json& row : rows) {
    header.clear();
    for (const auto& [key, value] : row.items()) {
      if (key.ends_with(interval)) {
        const std::string stem = key.substr(0, key.size() - interval.size());
        header.append(stem).append("_low,").append(stem).append("_high,");
        body += value.is_null() ? ",," : format_csv_cell(value[0]) + ',' + format_csv_cell(value[1]) + ',';
      } else {
        header += key + ',';
        body += format_csv_cell(value) + ',';
      }
    }
    header.back() = body.back() = '\n';
  }
  return header + body;
}

template <class Subject>
std::string render_result(const Subject& subject, Format format, const char* rows_key) {
  if (format == Format::json)
    return to_json(subject).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  if (format == Format::csv) return render_csv(to_json(subject)[rows_key]);
  const Document document = make_document(subject);
  if (format == Format::markdown) return render_markdown(document);
  return format == Format::latex ? render_latex(document) : render_text(document);
}

}  // namespace

std::string render(const SampleResult& result, Format format) {
  return render_result(result, format, "quantities");
}
std::string render(const CompareResult& result, Format format) {
  return render_result(result, format, "rows");
}
std::string render(const ExactResult& result, Format format) {
  return render_result(result, format, "quantities");
}
std::string render(const OptimizeResult& result, Format format) {
  return render_result(result, format, "quantities");
}
std::string render(const EvaluateResult& result, Format format) {
  if (format != Format::csv) return render_result(result, format, "points");
  std::string text = "log_density";
  for (const std::string& name : result.parameters) text += ',' + quote_csv_text("gradient[" + name + ']');
  for (const EvaluatedPoint& point : result.points) {
    text += '\n' + format_csv_cell(point.log_density);
    for (const double derivative : point.gradient) text += ',' + format_csv_cell(derivative);
  }
  return text + '\n';
}
std::string render(const ClaimsResult& result, Format format) {
  return render_result(result, format, "claims");
}
std::string render(const std::vector<DeviceListing>& devices, Format format) {
  return render_result(devices, format, "devices");
}

std::string describe(const Result& result) { return render_text({.facts = collect_facts(result.run)}); }
std::string describe(const Calculation& result) { return render_text({.facts = collect_facts(result)}); }

std::string to_csv(const std::vector<NamedValue>& values) {
  std::string text = "name,value\n";
  for (const NamedValue& value : values)
    text += format_csv_cell(value.name) + ',' + format_csv_cell(value.value) + '\n';
  return text;
}

}  // namespace manychain
