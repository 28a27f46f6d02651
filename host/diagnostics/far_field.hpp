// Tests of the density far beyond the draws, which find improper posteriors and moments that the draws miss.
#pragma once

#include "host/diagnostics/tails.hpp"
#include "host/models/model.hpp"
#include "host/runtime/chain_table.hpp"

namespace manychain {

// Evaluates the conditional density of each coordinate outwards from a few states in `snapshots`. The result
// is indexed by tracked quantity, and is empty for a model that is known to have all moments.
FarField inspect_far_field(const Model& model, const Coordinates& coordinates,
                           std::span<const ChainTable> snapshots, const Monitor& monitor);

}  // namespace manychain
