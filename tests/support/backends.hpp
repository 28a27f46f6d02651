// The backends that the conformance suite runs on, and ways to run chains there.
#pragma once

#include <gtest/gtest.h>

#include "host/driver/sampler_run.hpp"
#include "tests/support/probe_data.hpp"

namespace manychain::test {

struct Backend {
  std::string name;          // an instruction set, "emulated" or "cuda"
  std::uint32_t warp_count;  // 0 leaves it to the backend
  Precision precision;

  friend void PrintTo(const Backend& backend, std::ostream* out);  // NOLINT(readability-identifier-naming)
};

// Every instruction set, the emulated GPU with blocks of 1 to 4 warps, and the GPU if there is one.
// If MANYCHAIN_REQUIRE_GPU is set, the GPU is listed in any case, and its tests fail without it.
std::vector<Backend> backends();

const kernels::Runtime& get_emulated_runtime();

struct ChainRequest {
  std::string kernel;
  std::uint32_t chains;
  std::vector<std::uint32_t> strides{1};
  std::vector<Start> starts{};  // by default the model's own, eight of them
  std::uint64_t seed = 0x1234567890ABCDEF;
};

ChainBatch start_chains(const Model& model, const ChainRequest& request, const Device& device,
                        Precision precision);

// With the offsets and units of chains from start_chains, unless the model is a user's.
std::vector<Quantity> get_tracked_quantities(const Model& model);

// For each chain, the first `slots` of its state.
std::vector<Start> get_states(const ChainBatch& chains, std::uint32_t slots);

class Conformance : public testing::TestWithParam<Backend> {
 protected:
  static Device device();
  static bool is_double_precision() { return GetParam().precision == Precision::full_double; }
  static double epsilon();

  // Emulated warps have slow barriers, so they get smaller samples.
  static std::uint32_t scale_chain_count(std::uint32_t chains);

  static ChainBatch start(const Model& model, const ChainRequest& request) {
    return start_chains(model, request, device(), GetParam().precision);
  }

  // One chain for each list of arguments.
  static std::vector<Start> probe(kernels::ProbeFunction function, const std::vector<Start>& arguments,
                                  std::uint64_t seed = 0);
};

// Words pass through a chain's state as signed numbers.
inline double from_word(std::uint32_t word) { return static_cast<std::int32_t>(word); }
inline std::uint32_t to_word(double slot) { return static_cast<std::int32_t>(slot); }

}  // namespace manychain::test
