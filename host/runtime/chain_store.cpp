#include "host/runtime/chain_store.hpp"

namespace manychain {

void serialize(Archive& archive, kernels::Superchains& superchains) {
  archive("chain_count", superchains.chain_count);
  archive("count", superchains.count);
  archive.require(superchains.count <= superchains.chain_count, "count");
}

void serialize(Archive& archive, ChainProgress& progress) {
  archive("parameters", progress.parameters);
  archive("total_step_count", progress.total_step_count);
  archive("recorded_step_count", progress.recorded_step_count);
  archive("is_cache_stale", progress.is_cache_stale);
}

}  // namespace manychain
