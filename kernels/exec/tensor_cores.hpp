// Warp-level collectives: shuffles and FP16 matrix products. All 32 lanes must execute each one together.
// They are deterministic and use no memory.
#pragma once

#include <array>

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

// A warp is 8 quads of consecutive lanes. Lane 4 q + t is lane t of quad q. In an 8 x 8 block of a matrix,
// that lane holds columns 2 t and 2 t + 1 of row q; for FP16 they are packed in one word, low half first.
inline constexpr uint32_t quad_size = 4;
inline constexpr float max_half = 65504;

#if defined(__CUDACC__)
struct CudaWarp {
  // Volatile, or the addresses derived from it would stay in registers for the whole launch.
  static __device__ __forceinline__ uint32_t get_lane() {
    uint32_t lane = 0;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
  }

  static __device__ __forceinline__ void wait_for_warp() { __syncwarp(); }
  static __device__ __forceinline__ bool is_true_in_any_lane(bool value) {
    return __any_sync(~0U, value) != 0;
  }

  // Returns to every lane the `value` of lane `quad_lane` of its quad.
  template <class T>
  static __device__ __forceinline__ T shuffle_in_quad(T value, uint32_t quad_lane) {
    return __shfl_sync(~0U, value, static_cast<int>(quad_lane), quad_size);
  }

  // Rounds to nearest.
  static __device__ __forceinline__ uint32_t pack_halves(float low, float high) {
    uint32_t word = 0;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(low), "f"(high));
#else
    asm("{.reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
        : "=r"(word)
        : "f"(low), "f"(high));
#endif
    return word;
  }

  static __device__ __forceinline__ std::array<float, 2> unpack_halves(uint32_t word) {
    std::array<float, 2> values{};
    asm("{.reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
        : "=f"(values[0]), "=f"(values[1])
        : "r"(word));
    return values;
  }

  // Transposes an 8 x 8 FP16 block. Each lane passes and receives its own word.
  static __device__ __forceinline__ uint32_t transpose(uint32_t block) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(block));
    return block;
  }

  // mma.m16n8k8: c += a b', where a and c are two blocks, one above the other.
  static __device__ __forceinline__ void multiply(std::array<uint32_t, 2> a, uint32_t b,
                                                  std::array<float, 4>& c) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(b));
  }

  // mma.m16n8k16: the sum of two such products.
  static __device__ __forceinline__ void multiply(std::array<uint32_t, 4> a, std::array<uint32_t, 2> b,
                                                  std::array<float, 4>& c) {
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    multiply({a[0], a[1]}, b[0], c);
    multiply({a[2], a[3]}, b[1], c);
#endif
  }
};
#endif

// `factor` is the power of two that maps `bound`, a positive normal number, into [2^14, 2^15).
struct HalfScale {
  MANYCHAIN_INLINE explicit HalfScale(float bound)
      : inverse(reinterpret<float>(reinterpret<uint32_t>(bound) & 0x7F800000U) * 0x1p-14F),
        factor(reinterpret<float>(0x7F000000U - reinterpret<uint32_t>(inverse))) {}

  float inverse;
  float factor;
};

// Splits two floats into a leading and a trailing FP16 pair, whose sum has 22 bits of each: Ootomo and
// Yokota, arXiv:2203.03341.
MANYCHAIN_INLINE std::array<uint32_t, 2> split_halves(const auto& warp, float first, float second) {
  const uint32_t leading = warp.pack_halves(first, second);
  const std::array<float, 2> rounded = warp.unpack_halves(leading);
  return {leading, warp.pack_halves(first - rounded[0], second - rounded[1])};
}

}  // namespace manychain::kernels
