// The position of a continuous chain, with the values that its transition caches there.
#pragma once

#include "kernels/exec/thread_block.hpp"

namespace manychain::kernels {

template <class Exec>
struct Point {
  typename Exec::Vector position;
  typename Exec::Vector gradient;        // allocated only for transitions that cache it
  typename Exec::DoubleVec log_density;  // likewise; every warp holds the same bits
};

// What a transition keeps up to date in its Point. Each includes the one before it, except that an optimum
// replaces the gradient.
enum class CachedFields { position, log_density, gradient, optimum };

}  // namespace manychain::kernels
