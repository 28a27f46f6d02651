// The orders in which programs write the entries of a UAI table.
#pragma once

#include <string>
#include <vector>

#include "host/core/factor_graph.hpp"
#include "manychain/models.hpp"

namespace manychain {

// Permutes a scope as written in `order` so that its last variable varies fastest.
std::vector<std::uint32_t> reorder_scope(std::vector<std::uint32_t> scope, TableOrder order, bool is_bayes);

// Throws InputError if the file appears to use another order that gives a different density.
void require_standard_order(const FactorGraph& graph, bool is_bayes, bool has_comments,
                            const std::string& source);

}  // namespace manychain
