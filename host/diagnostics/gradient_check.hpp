// Stein's identities on a trace: the gradient g of the log density has mean 0, and E[x_j g_j] = -1.
// Unlike the other tests, these compare the draws with the model, and so can catch a wrong sampler.
#pragma once

#include "host/diagnostics/chain_view.hpp"

namespace manychain {

// `chains` must have an evaluator. Returns the coordinates that fail, with `significance_level` shared by
// all.
std::vector<std::uint32_t> check_gradients(const ChainView& chains, double significance_level,
                                           const Monitor& monitor);

}  // namespace manychain
