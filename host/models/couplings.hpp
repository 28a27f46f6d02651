// A discrete model as couplings between pairs of sites and a field on each site.
#pragma once

#include <expected>
#include <string>

#include "host/core/factor_graph.hpp"

namespace manychain {

// Adds `strength` to the log density if the two values are equal.
struct Coupling {
  std::uint32_t first;
  std::uint32_t second;
  double strength;
};

struct CoupledModel {
  std::vector<Coupling> couplings;
  std::vector<double> fields{};  // log weights as [site][value]; empty if no site prefers a value
};

// The error says which property of the graph has no such form.
std::expected<CoupledModel, std::string> extract_couplings(const FactorGraph& graph);

}  // namespace manychain
