#include "host/models/network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/models/graph_model.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double max_log_weight = 1000;

class NetworkModel final : public GraphModel {
 public:
  NetworkModel(Network network, const NetworkOptions& options, double detected_count)
      : GraphModel(make_network_graph(network, options), 2 * detected_count, network.source,
                   fmt::format("an infection was detected, which {} makes impossible",
                               format_option("detection", "0"))),
        vertices_(std::move(network.vertices)) {
    description_.name = "network";
    description_.notes = std::move(network.notes);
    description_.notes.facts.push_back(
        {"prior", fmt::format("coupling {}, field {}; detection {}", options.coupling, options.field,
                              options.detection)});
    description_.quantities = {{"infected", 0}, {"over-twice-detected", 1}};
    description_.quantities.reserve(2 + get_site_count());
    for (std::uint32_t site = 0; site < get_site_count(); ++site)
      description_.quantities.push_back(make_indicator(fmt::format("x[{}]=1", vertices_[site]), site, 1));
  }

  std::vector<NamedValue> list_named_values(const Assignment& values) const override {
    std::vector<NamedValue> variables;
    variables.reserve(get_site_count());
    for (std::uint32_t site = 0; site < get_site_count(); ++site)
      variables.push_back({fmt::format("x[{}]", vertices_[site]), static_cast<double>(values[site])});
    return variables;
  }

 private:
  std::vector<std::string> vertices_;
};

}  // namespace

FactorGraph make_network_graph(const Network& network, const NetworkOptions& options) {
  for (const auto& [name, value] :
       {std::pair{format_option("coupling"), options.coupling}, {format_option("field"), options.field}}) {
    if (!(std::abs(value) <= max_log_weight))
      throw InputError(fmt::format("{0} must be from -{1} to {1}", name, max_log_weight));
  }
  if (!(options.detection >= 0 && options.detection <= 1))
    throw InputError(format_option("detection") + " must be from 0 to 1");
  FactorGraph graph{std::vector<std::uint32_t>(network.vertices.size(), 2), {}};
  graph.factors.reserve(network.vertices.size() + network.edges.size());
  for (std::uint32_t vertex = 0; vertex < network.vertices.size(); ++vertex) {
    std::vector<double>& log_weights =
        graph.factors.emplace_back(Factor{{vertex}, {0, options.field}}).log_weights;
    if (network.inspections[vertex] == Inspection::not_detected)
      log_weights[1] += std::log1p(-options.detection);
    if (network.inspections[vertex] == Inspection::detected)
      log_weights = {-infinity, options.field + std::log(options.detection)};
  }
  const double coupling = options.coupling;
  for (const auto& [from, to] : network.edges)
    graph.factors.push_back({{from, to}, {coupling, -coupling, -coupling, coupling}});
  return graph;
}

ModelPointer make_network(Network network, const NetworkOptions& options) {
  const auto detected_count =
      static_cast<double>(std::ranges::count(network.inspections, Inspection::detected));
  return std::make_shared<NetworkModel>(std::move(network), options, detected_count);
}

ModelPointer read_network(Source edges, std::optional<Source> inspections, const NetworkOptions& options) {
  const auto read = [&] {
    NetworkReader reader(std::move(edges), options.similar_names);
    if (inspections) reader.add_inspections(std::move(*inspections));
    return std::move(reader).finish();
  };
  return make_network(read(), options);
}

}  // namespace manychain
