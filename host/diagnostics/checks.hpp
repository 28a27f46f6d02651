// The checks of one sampler's chains, combined into their Diagnostics.
#pragma once

#include "host/diagnostics/chain_view.hpp"
#include "host/diagnostics/convergence.hpp"

namespace manychain {

struct CheckOptions {
  bool has_fixed_warmup;
  bool is_warmup_complete;
  bool tests_warmup_memory;  // unless the warm-up is fixed, or another check fails
  double deadline;           // of the test for frozen chains
};

// The checks that a warm-up's second half must pass. They use only the window's sums.
Diagnostics check_warmup(const ChainView& chains);

// Checks the window's sums, the gradient and the far field, and searches for stuck, divergent and frozen
// chains.
Diagnostics run_all_checks(const ChainView& chains, const CheckOptions& options, const Monitor& monitor);

// For each of `quantities`, from the traced draws and from `far_field`.
std::vector<std::optional<HeavyTail>> find_heavy_tails(const ChainView& chains,
                                                       const std::vector<Quantity>& quantities,
                                                       const FarField& far_field);

}  // namespace manychain
