// The documents of exact, optimize, evaluate and claims.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/output/document.hpp"
#include "host/output/numbers.hpp"

namespace manychain {
namespace {

std::string format_exact(double value) { return std::isnan(value) ? "-" : fmt::format("{:.10g}", value); }

Document make_calculation_document(const Calculation& result, TextTable table, const std::string& outcome) {
  Document document{
      .facts = collect_facts(result),
      .diagnostics = fmt::format("{}, in {} s.", outcome, format_significant(result.total_seconds, 2)),
      .warnings = result.warnings};
  document.tables.push_back(std::move(table));
  return document;
}

}  // namespace

std::vector<ModelFact> collect_facts(const Calculation& result) {
  std::vector<ModelFact> facts = result.facts;
  if (!result.model.empty()) facts.insert(facts.begin(), {"model", result.model});
  return facts;
}

Document make_document(const ExactResult& result) {
  TextTable table{1, {"quantity", "mean", "at the mode"}};
  table.rows.reserve(result.quantities.size());
  for (const ExactQuantity& quantity : result.quantities)
    table.rows.push_back({quantity.name, format_exact(quantity.mean), format_exact(quantity.at_mode)});
  Document document = make_calculation_document(result, std::move(table), "Exact");
  document.facts.push_back({"log partition", fmt::format("{:.13g}", result.log_partition)});
  document.facts.push_back(
      {"mode", "a most probable state, of log probability " + format_exact(result.log_probability_of_mode)});
  return document;
}

Document make_document(const OptimizeResult& result) {
  TextTable table{1, {"quantity", "estimate"}};
  for (const NamedValue& estimate : result.estimates)
    table.rows.push_back({estimate.name, format_significant(estimate.value, 6)});
  Document document = make_calculation_document(
      result, std::move(table), result.converged ? "Converged" : "NOT TO BE TRUSTED: see the warnings");
  document.facts.push_back({"mode", fmt::format("log posterior {} up to a constant, after {} steps",
                                                format_exact(result.log_posterior), result.iterations)});
  return document;
}

Document make_document(const EvaluateResult& result) {
  TextTable table{2, {"point", "parameter", "value", "gradient", "log density"}};
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    const EvaluatedPoint& point = result.points[index];
    if (index > 0) table.rows.emplace_back();
    for (std::size_t j = 0; j < result.parameters.size(); ++j) {
      table.rows.push_back({j == 0 ? std::to_string(index + 1) : "", result.parameters[j],
                            format_exact(point.position[j]), format_exact(point.gradient[j]),
                            j == 0 ? format_exact(point.log_density) : ""});
    }
  }
  return make_calculation_document(result, std::move(table), "Evaluated");
}

Document make_document(const ClaimsResult& result) {
  TextTable table{2, {"claim", "measure", "theory", "measured", "interval", "verdict"}};
  for (const ClaimRow& row : result.rows) {
    if (&row != &result.rows.front() && row.topic != (&row - 1)->topic) table.rows.emplace_back();
    const auto number = [](double value) {
      return fmt::format("{:.{}g}", value, std::abs(value) < 0.01 ? 3 : 5);
    };
    table.rows.push_back(
        {row.claim, row.measure,
         (row.relation == Relation::equal ? "" : to_string(row.relation) + std::string(" ")) +
             number(row.theory),
         number(row.measured.value),
         fmt::format("[{}, {}]", number(row.measured.low), number(row.measured.high)),
         row.holds ? "holds" : "FAILS"});
  }
  const auto failures = std::ranges::count(result.rows, false, &ClaimRow::holds);
  Document document =
      make_calculation_document(result, std::move(table),
                                failures == 0 ? fmt::format("All {} hold", result.rows.size())
                                              : fmt::format("{} of {} FAIL", failures, result.rows.size()));
  document.legend =
      "Intervals are 99.999%, or allow for rounding where a value is exact. A claim of below or above holds "
      "only if its whole interval does.";
  return document;
}

}  // namespace manychain
