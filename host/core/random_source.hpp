// The random streams of a run, and a sequential generator for host code.
#pragma once

#include <cstdint>
#include <utility>

#include "kernels/random/step_random.hpp"

namespace manychain {

enum class StreamPurpose : std::uint32_t {
  chains,
  starts,
  pilot_chains,
  pilot_starts,
  simulation,
  second_pilot_chains,
  plots,
  unmoved_chains,
  mode_starts,
  divergence_probe,
  ladder_pilot
};

// Each sampler of a comparison has separate streams.
constexpr std::uint32_t get_stream_id(StreamPurpose purpose, std::uint32_t kernel_index = 0) {
  return kernel_index << 8 | std::to_underlying(purpose);
}

// Unlike the distributions of <random>, this gives the same numbers under every standard library.
class RandomSource {
 public:
  RandomSource(std::uint64_t seed, std::uint32_t stream, std::uint32_t sequence = 0)
      : random_{seed, stream, sequence, 0} {}

  std::uint32_t word() {
    if (used_ % 4 == 0) {
      random_.step = static_cast<std::uint32_t>(used_ >> 34);
      block_ = random_.words(static_cast<std::uint32_t>(used_ >> 2));
    }
    return block_[used_++ % 4];
  }

  double uniform() {
    const std::uint32_t high = word();
    return kernels::uniform<double>(high, word());
  }

  double normal() { return kernels::normal_quantile(uniform()); }
  std::uint32_t below(std::size_t count) {
    return kernels::index_below(static_cast<std::uint32_t>(count), word());
  }

 private:
  kernels::StepRandom<std::uint32_t> random_;
  kernels::RandomBlock<std::uint32_t> block_{};
  std::uint64_t used_ = 0;
};

}  // namespace manychain
