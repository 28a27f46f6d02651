// The random numbers of one step: Philox with key = seed and counter = (slot, step, chain, stream).
#pragma once

#include <array>

#include "kernels/random/philox.hpp"
#include "kernels/random/variates.hpp"

namespace manychain::kernels {

template <class UInt32Vec>
struct StepRandom {
  uint64_t seed;
  uint32_t stream;
  UInt32Vec chain;
  uint32_t step;

  MANYCHAIN_INLINE RandomBlock<UInt32Vec> words(uint32_t slot) const {
    return philox<UInt32Vec>({UInt32Vec(slot), UInt32Vec(step), chain, UInt32Vec(stream)}, seed);
  }

  // Each `quad` index, which must be below 2^31, gives four independent uniforms.
  template <class Scalar>
  MANYCHAIN_INLINE std::array<LanesLike<Scalar, UInt32Vec>, 4> uniforms(uint32_t quad) const {
    const auto high = words(2 * quad);
    const auto low = is_single<Scalar> ? high : words(2 * quad + 1);
    return {uniform<Scalar>(high[0], low[0]), uniform<Scalar>(high[1], low[1]),
            uniform<Scalar>(high[2], low[2]), uniform<Scalar>(high[3], low[3])};
  }
};

// The quad indices of a continuous transition: its own uniforms, then the normals, then the model's variates.
inline constexpr uint32_t decision_quad = 0;
inline constexpr uint32_t first_normal_quad = 1;
inline constexpr uint32_t first_model_quad = 1U << 30;

// Fills `normals` with `count` standard normals; each `set` index gives independent ones. Every warp must
// call it, and none may still be reading `normals`. It ends with a barrier, after which every warp can read
// the result. The bits do not depend on the warp count.
template <class Exec>
MANYCHAIN_HOT_LOOP void draw_normals(const typename Exec::ThreadBlock& thread_block,
                                     const StepRandom<typename Exec::UInt32Vec>& random, uint32_t count,
                                     typename Exec::Vector normals, uint32_t set = 0) {
  const uint32_t quad_count = (count + 3) / 4;
  for (const uint32_t quad : thread_block.strided_range(quad_count)) {
    const auto u =
        random.template uniforms<typename Exec::Scalar>(first_normal_quad + set * quad_count + quad);
    MANYCHAIN_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      if (4 * quad + i < count) normals.set(4 * quad + i, normal_quantile(u[i]));
    }
  }
  thread_block.barrier();
}

}  // namespace manychain::kernels
