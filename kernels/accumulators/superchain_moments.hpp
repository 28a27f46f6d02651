// The reduction across chains: the moments of one slot over the chains of one superchain.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/exec/portable.hpp"

namespace manychain::kernels {

struct Moments {
  double mean;
  double squares;  // these three are sums of powers of the deviation from the mean
  double cubes;
  double fourth_powers;
  double zeros;  // the number of chains whose value is exactly 0
};

// Superchains are ranges of consecutive chains, whose sizes differ by at most one.
struct Superchains {
  std::uint32_t chain_count;
  std::uint32_t count;

  MANYCHAIN_INLINE std::uint32_t first_chain(std::uint32_t superchain) const {
    return static_cast<std::uint32_t>(std::uint64_t{superchain} * chain_count / count);
  }
  MANYCHAIN_INLINE std::uint32_t size(std::uint32_t superchain) const {
    return first_chain(superchain + 1) - first_chain(superchain);
  }
};

// A weighted estimate is a ratio of sums over all chains. To first order it is also the mean over the chains
// of base + gain * (sum - ratio * weight), which replaces a chain's sum in every standard error and test.
struct Linearisation {
  std::uint32_t weight_slot = 0;
  double ratio = 0;
  double gain = 1;
  double base = 0;
};

// Maps slot * count + k to the moments of superchain first + k. One thread computes each result, with no
// scratch memory. Chains are added in order, so the bits do not depend on which thread makes which call.
struct SuperchainReduction {
  const double* values;  // [group][slot][chain of the group], from the first superchain on
  std::uint32_t slot_count;
  std::uint32_t group_width;
  Superchains superchains;
  std::uint32_t first;
  std::uint32_t count;
  const Linearisation* linearisations = nullptr;  // one for each slot, if the sums are weighted

  MANYCHAIN_INLINE std::size_t size() const { return std::size_t{slot_count} * count; }

  MANYCHAIN_INLINE Moments operator()(std::size_t index) const {
    const std::size_t slot = index / count;
    const auto superchain = first + static_cast<std::uint32_t>(index % count);
    const std::uint32_t start = superchains.first_chain(superchain) - superchains.first_chain(first);
    const std::uint32_t size = superchains.size(superchain);

    Moments moments{};
    for_each_value(slot, start, size, [&](double value) {
      moments.mean += value;
      moments.zeros += value == 0 ? 1 : 0;
    });
    moments.mean /= size;
    for_each_value(slot, start, size, [&](double value) {
      const double deviation = value - moments.mean;
      const double square = deviation * deviation;
      moments.squares += square;
      moments.cubes += square * deviation;
      moments.fourth_powers += square * square;
    });
    return moments;
  }

  template <class Visit>
  MANYCHAIN_INLINE void for_each_value(std::size_t slot, std::uint32_t start, std::uint32_t size,
                                       Visit visit) const {
    const double* group = values + std::size_t{start / group_width} * slot_count * group_width;
    // The inner loops have no branch, so that a GPU thread can issue several loads at once.
    for (std::uint32_t lane = start % group_width; size > 0; lane = 0) {
      const std::uint32_t lane_count = size < group_width - lane ? size : group_width - lane;
      const double* const sums = group + slot * group_width + lane;
      if (linearisations == nullptr) {
        for (std::uint32_t i = 0; i < lane_count; ++i) visit(sums[i]);
      } else {
        const Linearisation& linearisation = linearisations[slot];
        const double* const weights = group + std::size_t{linearisation.weight_slot} * group_width + lane;
        for (std::uint32_t i = 0; i < lane_count; ++i)
          visit(linearisation.base + linearisation.gain * (sums[i] - linearisation.ratio * weights[i]));
      }
      size -= lane_count;
      group += std::size_t{slot_count} * group_width;
    }
  }
};

}  // namespace manychain::kernels
