// Chains that are divided among ranks, in shards of whole blocks.
#pragma once

#include <functional>

#include "host/runtime/chain_store.hpp"
#include "host/runtime/ranks.hpp"
#include "host/samplers/sampler.hpp"
#include "manychain/models.hpp"

namespace manychain {

// What another rank needs to make the leader's sampler from its own copy of the model.
struct SamplerRecipe {
  const Sampler& sampler;
  const Coordinates& coordinates;
};

// For the leader. A call that fails on any rank throws here, with the rank's number.
std::unique_ptr<ChainStore> make_distributed_store(Ranks& ranks, const SamplerRecipe& recipe,
                                                   const Device& device, const DeviceSampler& sampler,
                                                   const BatchShape& shape);

// For the leader, before it makes stores on a GPU: every other rank chooses a card that passes the self-test.
// Throws GpuError if some rank has none.
void run_self_test_on_followers(Ranks& ranks, std::span<const SamplerPointer> samplers,
                                const BatchShape& shape);

// For every other rank: executes the requests of the leader's stores, until it calls dismiss. An error in
// `load` is reported only when the leader opens a store or starts a self-test.
void follow(Ranks& ranks, const std::function<std::pair<ModelPointer, RunOptions>()>& load);
void dismiss(Ranks& ranks);

}  // namespace manychain
