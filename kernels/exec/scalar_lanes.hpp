// Scalar lanes: one chain for each thread, as on a GPU. simd_lanes.hpp overloads every function here.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kernels/exec/portable.hpp"
#include "kernels/exec/unrolled.hpp"

namespace manychain::kernels {

using std::uint32_t;
using std::uint64_t;

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

template <class V>
struct LaneTraits {
  using Element = V;
  template <class T>
  using With = T;
};

template <class V>
using ElementOf = typename LaneTraits<V>::Element;

// The type with the lane count of V and the element type T.
template <class T, class V>
using LanesLike = typename LaneTraits<V>::template With<T>;

template <class V>
inline constexpr bool is_single = std::is_same_v<ElementOf<V>, float>;

template <Arithmetic T>
MANYCHAIN_INLINE T select(bool mask, T if_true, T if_false) {
  return mask ? if_true : if_false;
}

MANYCHAIN_INLINE uint32_t increment_where(bool mask, uint32_t count) { return count + (mask ? 1 : 0); }

// Differs between the chains of a GPU block, so no barrier may depend on it.
MANYCHAIN_INLINE bool any(bool mask) { return mask; }

// Bit i is that of this thread's chain i.
MANYCHAIN_INLINE uint32_t get_lane_bits(bool mask) { return mask ? 1 : 0; }

template <std::floating_point T>
MANYCHAIN_INLINE T fma(T a, T b, T c) {
#if defined(__CUDA_ARCH__)
  return ::fma(a, b, c);
#else
  return a * b + c;
#endif
}

// Within 2 ulp for divisors from 2^-126 to 2^126.
template <std::floating_point T>
MANYCHAIN_INLINE T divide(T a, T b) {
#if defined(__CUDA_ARCH__)
  if constexpr (is_single<T>) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(b));
    return a * b;
  }
#endif
  return a / b;
}

template <Arithmetic T>
MANYCHAIN_INLINE T min(T a, T b) {
  return a < b ? a : b;
}

template <Arithmetic T>
MANYCHAIN_INLINE T max(T a, T b) {
  return a > b ? a : b;
}

// One instruction each on a GPU. If an operand is NaN, the result is either operand.
template <class V>
MANYCHAIN_INLINE V fast_min(V a, V b) {
#if defined(__CUDA_ARCH__)
  return ::fmin(a, b);
#else
  return min(a, b);
#endif
}

template <class V>
MANYCHAIN_INLINE V fast_max(V a, V b) {
#if defined(__CUDA_ARCH__)
  return ::fmax(a, b);
#else
  return max(a, b);
#endif
}

template <std::floating_point T>
MANYCHAIN_INLINE T abs(T x) {
  return std::fabs(x);
}

template <std::floating_point T>
MANYCHAIN_INLINE T sqrt(T x) {
  return std::sqrt(x);
}

// Integers convert to and from floating point as int32_t, so that unsigned differences keep their sign.
template <class To, Arithmetic From>
MANYCHAIN_INLINE To convert(From x) {
  if constexpr (std::is_integral_v<From> != std::is_integral_v<To>) {
    return static_cast<To>(static_cast<std::int32_t>(x));
  } else {
    return static_cast<To>(x);
  }
}

template <class To, Arithmetic From>
MANYCHAIN_INLINE To reinterpret(From x) {
#if defined(__CUDA_ARCH__)
  To result;
  memcpy(&result, &x, sizeof result);
  return result;
#else
  return std::bit_cast<To>(x);
#endif
}

// `integral` must be a non-negative integer below 2^23.
template <std::floating_point T>
MANYCHAIN_INLINE uint32_t to_uint32(T integral) {
  return convert<uint32_t>(integral);
}

MANYCHAIN_INLINE uint32_t rotate_right(uint32_t word, uint32_t bit_count) {
#if defined(__CUDA_ARCH__)
  return __funnelshift_r(word, word, bit_count);
#else
  return std::rotr(word, static_cast<int>(bit_count % 32));
#endif
}

// Nibble i of `selector` is the index of byte i of the result, among the bytes of `low` and then `high`.
MANYCHAIN_INLINE uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selector) {
#if defined(__CUDA_ARCH__)
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(selector));
  return low;
#else
  const uint64_t bytes = low | uint64_t{high} << 32;
  uint32_t result = 0;
  for (uint32_t i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
#endif
}

// Loads 16 aligned bytes of global memory that no kernel writes, in one instruction.
template <class T>
MANYCHAIN_INLINE T load_constant(const T* address) {
#if defined(__CUDA_ARCH__)
  const uint4 words = __ldg(reinterpret_cast<const uint4*>(address));
  T value;
  memcpy(&value, &words, sizeof words);
  return value;
#else
  return *address;
#endif
}

// A widened value holds a 32-bit word in its low half; its high half is unspecified.
MANYCHAIN_INLINE uint64_t widen(uint32_t word) { return word; }
MANYCHAIN_INLINE uint32_t low_half(uint64_t wide) { return static_cast<uint32_t>(wide); }
MANYCHAIN_INLINE uint64_t multiply_low_halves(uint64_t a, uint64_t b) {
  return widen(low_half(a)) * low_half(b);
}

template <Arithmetic T>
MANYCHAIN_INLINE T first_lane(T x) {
  return x;
}

template <Arithmetic T>
MANYCHAIN_INLINE std::array<T, 1> unpack(T x) {
  return {x};
}

// Whether the hardware has instructions for 2^x and log2 x. Their error is 2 ulp, except that log2 x has an
// absolute error of 2^-22 for x from 1/2 to 2.
template <class V>
inline constexpr bool has_base_two_instructions =
#if defined(__CUDA_ARCH__)
    std::is_same_v<V, float>;
#else
    false;
#endif

// Unlike exp2f and __log2f, these flush subnormal numbers to zero, which saves instructions.
template <class T>
MANYCHAIN_INLINE T exp2_instruction(T x) {
#if defined(__CUDA_ARCH__)
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::exp2(x);
#endif
}

template <class T>
MANYCHAIN_INLINE T log2_instruction(T x) {
#if defined(__CUDA_ARCH__)
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::log2(x);
#endif
}

// The relative error is at most 2^-11.
template <class T>
MANYCHAIN_INLINE T tanh_instruction(T x) {
#if defined(__CUDA_ARCH__)
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::tanh(x);
#endif
}

// The number of table entries that one permute instruction can select among, for each lane of V.
template <class V>
inline constexpr uint32_t permute_width = 1;

struct ScalarLanes {
  template <class T>
  using Of = T;

  static constexpr uint32_t per_thread = 1;
  static constexpr uint32_t group_width = 32;

  template <class T>
  static MANYCHAIN_INLINE T load(const T* address) {
    return *address;
  }

  template <class T>
  static MANYCHAIN_INLINE void store(T* address, T value) {
    *address = value;
  }

  // For sums in global memory. No two threads share an address; the atomic avoids waiting for a load.
  static MANYCHAIN_INLINE void add_in_place(double* address, double value) {
#if defined(__CUDA_ARCH__)
    atomicAdd(address, value);
#else
    *address += value;
#endif
  }

  // For a word whose other bits are modified concurrently by other warps.
  static MANYCHAIN_INLINE void xor_atomically(uint32_t* address, uint32_t bits) {
#if defined(__CUDA_ARCH__)
    atomicXor(address, bits);
#else
    __atomic_fetch_xor(address, bits, __ATOMIC_RELAXED);
#endif
  }

  static MANYCHAIN_INLINE uint32_t iota_from(uint32_t first) { return first; }

  template <std::size_t Count>
  static MANYCHAIN_INLINE std::array<uint32_t, Count> gather(const uint32_t* slots, uint32_t /*size*/,
                                                             const std::array<uint32_t, Count>& indices) {
    return transform_array(indices, [&](uint32_t index) { return slots[std::size_t{index} * group_width]; });
  }

  template <class T>
  static MANYCHAIN_INLINE T gather_any(const T* slots, uint32_t index) {
    return slots[std::size_t{index} * group_width];
  }

  static MANYCHAIN_INLINE void scatter_word(uint32_t* slots, uint32_t /*size*/, uint32_t index,
                                            uint32_t value) {
    scatter(slots, index, value);
  }

  template <class T>
  static MANYCHAIN_INLINE void scatter(T* slots, uint32_t index, T value) {
    slots[std::size_t{index} * group_width] = value;
  }
};

}  // namespace manychain::kernels
