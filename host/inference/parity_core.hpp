// Finds tables that could hide a dominant mode from every local sampler.
#pragma once

#include <optional>

#include "host/core/factor_graph.hpp"

namespace manychain {

// A table is a check if its log is mostly an interaction of three or more variables, and has two levels or a
// tied maximum. A chain then has no gradient towards a state that satisfies many checks at once. A core is a
// set of variables whose checks are redundant, and would give that state about as much mass as all the
// others, if it exists. Whether it does is as hard to decide as decoding a random linear code.
struct ParityCore {
  std::uint32_t variable_count;

  // The expected shortfall of its tables' log weights from their maxima, away from such a state.
  double disordered_deficit;
};

std::optional<ParityCore> find_parity_core(const FactorGraph& graph);

}  // namespace manychain
