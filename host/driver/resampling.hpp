// Turns weighted draws into equally weighted ones.
#pragma once

#include <memory>

#include "manychain/draws.hpp"

namespace manychain {

// Systematic resampling over all rows together, which keeps their number and order: of N rows, one with the
// fraction p of the total weight appears floor(Np) or ceil(Np) times. Normalising each chain by itself would
// bias short chains. The last statistic must be log_weight, and becomes 0. At most `max_index_size` partial
// sums of the weights are kept in memory; the result does not depend on it.
std::shared_ptr<const Draws> resample_draws(std::shared_ptr<const Draws> weighted,
                                            std::size_t max_index_size = 1 << 16);

}  // namespace manychain
