// A factor graph with evidence, as a model.
#pragma once

#include <string>

#include "host/core/factor_graph.hpp"
#include "manychain/models.hpp"

namespace manychain {

ModelPointer make_uai_model(FactorGraph graph, const Evidence& evidence, const std::string& source,
                            const std::string& evidence_source = "the evidence");

}  // namespace manychain
