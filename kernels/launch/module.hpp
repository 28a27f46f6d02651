// The binary interface between the host and a module: plain data only.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/accumulators/draw_buffer.hpp"
#include "kernels/accumulators/sum_layout.hpp"
#include "kernels/adaptation/adapted_step.hpp"
#include "kernels/launch/error_message.hpp"
#include "kernels/launch/state_layout.hpp"
#include "kernels/samplers/parameters.hpp"
#include "kernels/samplers/sampler_tables.hpp"

namespace manychain::kernels {

class Workers;

struct LaunchPlan {
  StateLayout state{};
  std::uint32_t warp_count = 0;  // in each block
  std::uint32_t block_count = 0;
  std::size_t shared_bytes = 0;           // for each block
  std::size_t workspace_bytes = 0;        // of global memory in all: each block's, then the exchange buffers
  std::size_t block_workspace_bytes = 0;  // where a block's needs exceed shared memory
  std::uint32_t split_count = 1;          // the blocks that share one group's rows
  std::uint32_t size_class = 0;
};

// Consecutive steps of every chain.
struct Segment {
  std::uint32_t first_step = 0;
  std::uint32_t step_count = 0;
  std::uint32_t recorded_step_count = 0;  // before it, since the sums were cleared
  bool is_cache_stale = true;  // the host has set the positions, so the cached fields are recomputed
};

// State and sums are doubles laid out as [group][slot][chain of the group].
struct Launch {
  const void* model = nullptr;  // the module's Data, in host memory, pointing into device memory
  SamplerTables tables{};
  OpaqueParameters parameters{};
  const AdaptedStep* adapted_step = nullptr;  // in device memory, for a pilot; it overrides `parameters`
  SumLayout layout{};
  LaunchPlan plan{};
  double* state = nullptr;
  double* sums = nullptr;
  std::byte* workspace = nullptr;
  std::array<DrawBuffer, 2> draw_buffers{};

  std::uint64_t seed = 0;
  std::uint32_t stream = 0;
  std::uint32_t chain_count = 0;  // in the whole batch
  std::uint32_t first_chain = 0;  // the index of the first group's first chain
  std::uint32_t group_count = 0;  // a launch may have fewer than its plan was made for
  Segment steps{};
  bool double_precision = false;

  int device = 0;
  Workers* workers = nullptr;                         // on the CPU
  std::uint32_t requested_warp_count = 0;             // 0 leaves it to the backend
  std::size_t max_workspace_bytes = ~std::size_t{0};  // a GPU runs fewer blocks at once to keep to it

  MANYCHAIN_INLINE bool is_skipped() const { return adapted_step != nullptr && adapted_step->is_settled; }
};

// Runs on the host, in double: the probability of moving to each value but the current one, whose own entry
// is left unspecified. `work` has room for 3 * cardinality numbers. Returns the rate at which a random scan
// selects the site, which is 1 unless the sampler is weighted.
using SiteRow = double (*)(const OpaqueParameters& parameters, const double* log_weights,
                           std::uint32_t cardinality, std::uint32_t current, double* row, double* work);

// A user's model is compiled for one set at a time. Only the first is compared by default.
enum class SamplerSet : std::uint8_t { standard, optional, tempering };

// One line of the registry.
struct SamplerInfo {
  const char* name = nullptr;        // "NAME:OPTION=VALUE" is a variant of NAME that the option selects
  const char* host_class = nullptr;  // the key of a SamplerRegistration on the host
  double acceptance_goal = 0;        // for the host classes "proposal" and "continuous-ladder"

  // The samplers that theorems rank below this one, on the same proposal or random scan.
  std::array<const char*, 2> peskun_dominated{};
  const char* efficiency_dominated = nullptr;

  SamplerSet set = SamplerSet::standard;
};

struct SamplerEntry : SamplerInfo {
  // These two are null if the module was compiled for another set.
  ErrorMessage (*plan)(const Launch* launch, LaunchPlan* plan) = nullptr;
  ErrorMessage (*run)(const Launch* launch) = nullptr;  // a GPU enqueues it on the calling thread's stream

  OpaqueParameters (*pack_parameters)(ParameterLookup lookup) = nullptr;
  SiteRow site_row = nullptr;  // null unless it is a single-site sampler
  bool is_weighted = false;
  const char* const* statistic_names = nullptr;
  std::uint32_t statistic_count = 0;
};

struct Module {
  std::uint32_t group_width;
  std::size_t sampler_count;
  const SamplerEntry* samplers;

  // Takes no steps. It computes the log density, the gradient and the quantities at each chain's position,
  // and is null unless the model has a gradient.
  const SamplerEntry* evaluator;
};

}  // namespace manychain::kernels

extern "C" __attribute__((visibility("default"))) const manychain::kernels::Module* manychain_module();
