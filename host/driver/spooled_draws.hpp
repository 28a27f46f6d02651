// A spool's rows, read as the model's quantities.
#pragma once

#include "host/driver/draw_spool.hpp"

namespace manychain {

// The spool must be drained and take no more draws. Those of a weighted kernel are resampled.
std::shared_ptr<const Draws> make_draws(std::shared_ptr<const DrawSpool> spool, const ChainBatch& batch);

}  // namespace manychain
