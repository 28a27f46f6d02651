#include "host/models/uai_model.hpp"

#include <fmt/format.h>

#include <numeric>

#include "host/core/text.hpp"
#include "host/io/uai.hpp"
#include "host/models/graph_model.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr std::size_t max_indicator_count = std::size_t{1} << 24;

class UaiModel final : public GraphModel {
 public:
  UaiModel(FreeGraph free, const std::vector<std::uint32_t>& cardinalities, std::size_t observed_count,
           const std::string& source, std::string infeasible_message)
      : GraphModel(std::move(free.graph), std::nullopt, source, std::move(infeasible_message)),
        fixed_(std::move(free.fixed)) {
    description_.name = "uai";
    description_.notes.facts = {
        {"graph", fmt::format("{} variables ({} observed, {} free), from {}", cardinalities.size(),
                              observed_count, get_site_count(), source)}};
    double fixed_sum = 0;
    for (const auto& [variable, value] : fixed_) fixed_sum += value;
    auto& quantities = description_.quantities;
    quantities = {{"sum", 0, fixed_sum}, make_log_density_quantity()};
    for (std::uint32_t variable = 0, site = 0; variable < cardinalities.size(); ++variable) {
      const auto known = fixed_.find(variable);
      for (std::uint32_t value = 0; value < cardinalities[variable]; ++value) {
        std::string name = fmt::format("x[{}]={}", variable, value);
        quantities.push_back(known == fixed_.end() ? make_indicator(std::move(name), site, value)
                                                   : Quantity{std::move(name), std::nullopt,
                                                              value == known->second ? 1.0 : 0.0});
      }
      if (known == fixed_.end()) ++site;
    }
  }

  std::vector<NamedValue> list_named_values(const Assignment& values) const override {
    std::vector<NamedValue> variables;
    for (std::uint32_t variable = 0, site = 0; variable < values.size() + fixed_.size(); ++variable) {
      const std::uint32_t value = fixed_.contains(variable) ? fixed_.at(variable) : values[site++];
      variables.push_back({fmt::format("x[{}]", variable), static_cast<double>(value)});
    }
    return variables;
  }

 private:
  Evidence fixed_;
};

}  // namespace

ModelPointer make_uai_model(FactorGraph graph, const Evidence& evidence, const std::string& source,
                            const std::string& evidence_source) {
  const std::vector<std::uint32_t> cardinalities = graph.cardinalities;
  const std::size_t indicator_count =
      std::accumulate(cardinalities.begin(), cardinalities.end(), std::size_t{0});
  if (indicator_count > max_indicator_count) {
    throw InputError(fmt::format("{}: the variables have {} values in all; the limit is {}", source,
                                 indicator_count, max_indicator_count));
  }
  std::string infeasible_message = source + ": every state has probability zero";
  if (!evidence.empty())
    infeasible_message = fmt::format(
        "{}: the evidence is impossible: every state of {} that agrees with it has probability zero",
        evidence_source, source);
  return std::make_shared<UaiModel>(condition(std::move(graph), evidence), cardinalities, evidence.size(),
                                    source, infeasible_message);
}

ModelPointer read_uai(Source model, std::optional<Source> evidence, const UaiOptions& options) {
  FactorGraph graph = parse_uai(read_text(model), get_source_name(model), options);
  const std::string evidence_name = evidence ? get_source_name(*evidence) : "";
  const Evidence observed =
      evidence ? parse_evidence(read_text(*evidence), evidence_name, graph) : Evidence();
  return make_uai_model(std::move(graph), observed, get_source_name(model), evidence_name);
}

}  // namespace manychain
