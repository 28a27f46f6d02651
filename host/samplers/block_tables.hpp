// The schedule of blocked Gibbs, as the tables that its kernel runs.
#pragma once

#include "host/samplers/discrete_sampler.hpp"

namespace manychain {

// Sets model.tables.blocks. A zero in the graph's tables gets `min_log_weight`.
void upload_blocks(const SiteModel& site_model, std::span<const EliminationTree> blocks,
                   double min_log_weight, const UploadRequest& request, DeviceModel& model);

}  // namespace manychain
