// Infection on a network.
#pragma once

#include "host/core/factor_graph.hpp"
#include "host/io/network.hpp"
#include "manychain/models.hpp"

namespace manychain {

// Returns the posterior as a factor graph. Throws InputError for invalid options.
FactorGraph make_network_graph(const Network& network, const NetworkOptions& options);

ModelPointer make_network(Network network, const NetworkOptions& options);

}  // namespace manychain
