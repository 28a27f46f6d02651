// Conformance checks that suit any sampler of a continuous model.
#pragma once

#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {

// For a statistical check. An emulated warp is slow at every barrier and vote, so it gets few chains.
inline std::uint32_t choose_chain_count(const Device& device) {
  return device.backend == "emulated" ? 64 : 4096;
}

// Launch lengths, threads and waves change no bit of the states or the sums.
void expect_repeatable(const Model& model, const std::string& sampler, const Device& device,
                       Precision precision);

// After one step, the positions equal those of the baseline backend up to rounding.
void expect_baseline_path(const Model& model, const ChainRequest& request, const Device& device,
                          Precision precision);

// For a regression with two coefficients.
void expect_quadrature_moments(const RegressionExample& example, const Model& model, const Window& window);

// For make_gaussian: the means and sds in `window`, and the correlation in the chains' last draws.
void expect_normal_moments(const ChainBatch& chains, const Window& window, double correlation);

}  // namespace manychain::test
