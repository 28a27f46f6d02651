// The distribution of the sum of all variables' values.
#pragma once

#include "host/inference/junction_tree.hpp"

namespace manychain {

// The probability that the sum exceeds `threshold`. It takes one pass over the tables for every two possible
// sums, and returns NaN if that exceeds a limit.
double compute_sum_tail_probability(const PrunedGraph& graph, const EliminationTree& tree,
                                    JunctionTree& inference, double threshold);

}  // namespace manychain
