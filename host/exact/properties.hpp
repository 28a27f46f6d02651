// Properties of a Markov chain, and orderings between two chains, from their transition matrices.
#pragma once

#include "host/exact/markov_chain.hpp"

namespace manychain {

// Describes one cycle: a step of a random scan, or a sweep of any other scan. Does not set the spectral gap.
ChainProperties compute_properties(const MarkovChain& chain);

// Both functions take the matrices of homogeneous, reversible chains on the same state space.

// Whether every off-diagonal entry of `better` is at least that of `worse`.
bool peskun_dominates(const Transitions& better, const Transitions& worse);

// Whether `better` has no larger asymptotic variance for any function, which holds if and only if worse -
// better has no negative eigenvalue (Neal and Rosenthal, arXiv:2305.18268). Returns nullopt if that needs a
// dense factorization and the state count exceeds `max_dense_state_count`.
std::optional<bool> efficiency_dominates(const Transitions& better, const Transitions& worse,
                                         int max_dense_state_count, const Monitor& monitor);

}  // namespace manychain
