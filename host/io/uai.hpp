// The UAI formats for factor graphs and their evidence.
#pragma once

#include <string>

#include "host/core/factor_graph.hpp"
#include "manychain/models.hpp"

namespace manychain {

// Both throw InputError, naming `source` and the line.
FactorGraph parse_uai(const std::string& text, const std::string& source, const UaiOptions& options = {});
Evidence parse_evidence(const std::string& text, const std::string& source, const FactorGraph& graph);

}  // namespace manychain
