// Lanes as SIMD registers, on Highway, for the instruction set that this file is compiled with.
#pragma once

#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <utility>

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

namespace hn = hwy::HWY_NAMESPACE;

// Two registers of floats: each loaded row is then used twice, and dependency chains overlap. User models use
// one register, since each dual number already occupies several.
#if defined(MANYCHAIN_USER_MODEL)
inline constexpr uint32_t simd_width = hn::MaxLanes(hn::ScalableTag<float>());
#else
inline constexpr uint32_t simd_width = 2 * hn::MaxLanes(hn::ScalableTag<float>());
#endif

template <class T, class Register>
struct Registers {
  using Tag = hn::ScalableTag<T>;
  static constexpr std::size_t per_part = hn::MaxLanes(Tag());
  static constexpr std::size_t part_count = simd_width / per_part;
  Register part[part_count];  // NOLINT(modernize-avoid-c-arrays): std::array is slower to compile
};

// Written without a loop, so that the compiler scalarizes the result early, which shortens compilation.
template <class Result, class MakePart>
MANYCHAIN_INLINE Result from_parts(MakePart make_part) {
  Result result;
  result.part[0] = make_part(std::size_t{0});
  if constexpr (Result::part_count > 1) result.part[1] = make_part(std::size_t{1});
  if constexpr (Result::part_count > 2) {
    result.part[2] = make_part(std::size_t{2});
    result.part[3] = make_part(std::size_t{3});
  }
  return result;
}

template <class T>
struct Mask : Registers<T, hn::Mask<hn::ScalableTag<T>>> {};

template <class T>
struct Pack : Registers<T, hn::Vec<hn::ScalableTag<T>>> {
  using Tag = hn::ScalableTag<T>;

  Pack() = default;

  template <Arithmetic Scalar>
  MANYCHAIN_INLINE Pack(Scalar value) {  // NOLINT(google-explicit-constructor): broadcasts a scalar
    *this = from_parts<Pack>([&](auto /*i*/) { return hn::Set(Tag(), static_cast<T>(value)); });
  }

#define MANYCHAIN_LANEWISE(Result, name, operation)                                         \
  friend MANYCHAIN_INLINE Result name(Pack a, Pack b) {                                     \
    return from_parts<Result>([&](auto i) { return hn::operation(a.part[i], b.part[i]); }); \
  }
  MANYCHAIN_LANEWISE(Pack, operator+, Add)
  MANYCHAIN_LANEWISE(Pack, operator-, Sub)
  MANYCHAIN_LANEWISE(Pack, operator*, Mul)
  MANYCHAIN_LANEWISE(Pack, operator&, And)
  MANYCHAIN_LANEWISE(Pack, operator|, Or)
  MANYCHAIN_LANEWISE(Pack, operator^, Xor)
  MANYCHAIN_LANEWISE(Pack, operator<<, Shl)
  MANYCHAIN_LANEWISE(Pack, operator>>, Shr)
  MANYCHAIN_LANEWISE(Pack, divide, Div)
  MANYCHAIN_LANEWISE(Pack, min, Min)
  MANYCHAIN_LANEWISE(Pack, max, Max)
  MANYCHAIN_LANEWISE(Mask<T>, operator<, Lt)
  MANYCHAIN_LANEWISE(Mask<T>, operator>, Gt)
  MANYCHAIN_LANEWISE(Mask<T>, operator==, Eq)
#undef MANYCHAIN_LANEWISE

  friend MANYCHAIN_INLINE Pack operator<<(Pack a, int bits) {
    return from_parts<Pack>([&](auto i) { return hn::ShiftLeftSame(a.part[i], bits); });
  }

  friend MANYCHAIN_INLINE Pack operator>>(Pack a, int bits) {
    return from_parts<Pack>([&](auto i) { return hn::ShiftRightSame(a.part[i], bits); });
  }

  friend MANYCHAIN_INLINE Pack operator-(Pack a) {
    return from_parts<Pack>([&](auto i) { return hn::Neg(a.part[i]); });
  }

  friend MANYCHAIN_INLINE Pack abs(Pack a) {
    return from_parts<Pack>([&](auto i) { return hn::Abs(a.part[i]); });
  }

  friend MANYCHAIN_INLINE Pack sqrt(Pack a) {
    return from_parts<Pack>([&](auto i) { return hn::Sqrt(a.part[i]); });
  }

  friend MANYCHAIN_INLINE Pack fma(Pack a, Pack b, Pack c) {
    return from_parts<Pack>([&](auto i) { return hn::MulAdd(a.part[i], b.part[i], c.part[i]); });
  }

  friend MANYCHAIN_INLINE Pack select(Mask<T> mask, Pack if_true, Pack if_false) {
    return from_parts<Pack>(
        [&](auto i) { return hn::IfThenElse(mask.part[i], if_true.part[i], if_false.part[i]); });
  }
};

template <class E>
struct LaneTraits<Pack<E>> {
  using Element = E;
  template <class T>
  using With = Pack<T>;
};

// Before AVX-512 a mask is a vector of -1 and 0, and subtracting it is cheaper than a blend.
MANYCHAIN_INLINE Pack<uint32_t> increment_where(Mask<uint32_t> mask, Pack<uint32_t> count) {
  using Words = Pack<uint32_t>;
  if constexpr (HWY_TARGET <= HWY_AVX3) return select(mask, count + Words(1), count);
  return count - from_parts<Words>([&](auto i) { return hn::VecFromMask(Words::Tag(), mask.part[i]); });
}

template <class T>
MANYCHAIN_INLINE bool any(Mask<T> mask) {
  auto merged = mask.part[0];
  MANYCHAIN_UNROLL
  for (std::size_t i = 1; i < Mask<T>::part_count; ++i) merged = hn::Or(merged, mask.part[i]);
  return !hn::AllFalse(typename Mask<T>::Tag(), merged);
}

template <class T>
MANYCHAIN_INLINE uint32_t get_lane_bits(Mask<T> mask) {
  uint32_t bits = 0;
  unrolled<Mask<T>::part_count>([&](int i) {
    std::array<std::uint8_t, 8> bytes;
    hn::StoreMaskBits(typename Mask<T>::Tag(), mask.part[i], bytes.data());
    // A load that is wider than the store would stall.
    const uint32_t part_bits = Mask<T>::per_part > 8 ? bytes[0] | bytes[1] << 8 : bytes[0];
    bits |= part_bits << i * Mask<T>::per_part;
  });
  return bits;
}

template <class To, class From>
MANYCHAIN_INLINE Pack<To> reinterpret(Pack<From> x) {
  return from_parts<Pack<To>>([&](auto i) { return hn::BitCast(typename Pack<To>::Tag(), x.part[i]); });
}

template <class To, class From>
MANYCHAIN_INLINE Pack<To> convert(Pack<From> x) {
  const typename Pack<To>::Tag to;
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (std::is_same_v<From, uint32_t>) {
    return convert<To>(reinterpret<std::int32_t>(x));
  } else if constexpr (std::is_same_v<To, uint32_t>) {
    return reinterpret<To>(convert<std::int32_t>(x));
  } else if constexpr (sizeof(To) == sizeof(From)) {
    return from_parts<Pack<To>>([&](auto i) { return hn::ConvertTo(to, x.part[i]); });
  } else if constexpr (sizeof(To) > sizeof(From)) {
    const hn::Half<typename Pack<From>::Tag> half;
    return from_parts<Pack<To>>([&](auto i) {
      const auto source = x.part[i / 2];
      return hn::PromoteTo(to, i % 2 == 0 ? hn::LowerHalf(half, source) : hn::UpperHalf(half, source));
    });
  } else {
    const hn::Half<typename Pack<To>::Tag> half;
    return from_parts<Pack<To>>([&](auto i) {
      return hn::Combine(to, hn::DemoteTo(half, x.part[2 * i + 1]), hn::DemoteTo(half, x.part[2 * i]));
    });
  }
}

// Adding 2^23 leaves the integer in the low bits, in a third of the time of a saturating conversion.
template <class T>
MANYCHAIN_INLINE Pack<uint32_t> to_uint32(Pack<T> integral) {
  if constexpr (is_single<T>)
    return reinterpret<uint32_t>(integral + Pack<T>(0x1p23)) & Pack<uint32_t>(0x7FFFFF);
  return convert<uint32_t>(integral);
}

// Even lanes go to one register and odd lanes to the next, which needs no shuffle. low_half restores
// the order.
MANYCHAIN_INLINE Pack<uint64_t> widen(Pack<uint32_t> words) {
  return from_parts<Pack<uint64_t>>([&](auto i) {
    const auto pairs = hn::BitCast(Pack<uint64_t>::Tag(), words.part[i / 2]);
    return i % 2 == 0 ? pairs : hn::ShiftRight<32>(pairs);
  });
}

MANYCHAIN_INLINE Pack<uint32_t> low_half(Pack<uint64_t> wide) {
  const Pack<uint32_t>::Tag words;
  return from_parts<Pack<uint32_t>>([&](auto i) {
    return hn::OddEven(hn::BitCast(words, hn::ShiftLeft<32>(wide.part[2 * i + 1])),
                       hn::BitCast(words, wide.part[2 * i]));
  });
}

MANYCHAIN_INLINE Pack<uint64_t> multiply_low_halves(Pack<uint64_t> a, Pack<uint64_t> b) {
  const Pack<uint32_t>::Tag words;
  return from_parts<Pack<uint64_t>>(
      [&](auto i) { return hn::MulEven(hn::BitCast(words, a.part[i]), hn::BitCast(words, b.part[i])); });
}

// Each word is two signed 16-bit integers; adds the two products to the 32-bit sum.
MANYCHAIN_INLINE Pack<uint32_t> multiply_add_pairs(Pack<uint32_t> a, Pack<uint32_t> b, Pack<uint32_t> sum) {
  const hn::ScalableTag<std::int32_t> wide;
  const hn::ScalableTag<std::int16_t> narrow;
  return from_parts<Pack<uint32_t>>([&](auto i) {
    auto second = hn::Zero(wide);
    const auto first = hn::ReorderWidenMulAccumulate(wide, hn::BitCast(narrow, a.part[i]),
                                                     hn::BitCast(narrow, b.part[i]), hn::Zero(wide), second);
    const auto products = hn::BitCast(Pack<uint32_t>::Tag(), hn::RearrangeToOddPlusEven(first, second));
#if defined(__AVX2__)
    // Forces in-place, in-order additions. Otherwise GCC computes all products first, and spills or copies
    // the sums.
    asm volatile("vpaddd %1, %0, %0" : "+v"(sum.part[i].raw) : "v"(products.raw));
    return sum.part[i];
#else
    return hn::Add(sum.part[i], products);
#endif
  });
}

template <>
inline constexpr uint32_t permute_width<Pack<float>> = Pack<float>::per_part;

// Returns table[index % per_part] for each lane, from a table of one register's width.
MANYCHAIN_INLINE Pack<float> permute(const float* table, Pack<uint32_t> index) {
  const Pack<float>::Tag tag;
  const auto indices = reinterpret<std::int32_t>(index & Pack<uint32_t>(Pack<float>::per_part - 1));
  return from_parts<Pack<float>>([&](auto i) {
    return hn::TableLookupLanes(hn::LoadU(tag, table), hn::IndicesFromVec(tag, indices.part[i]));
  });
}

struct SimdLanes {
  template <class T>
  using Of = Pack<T>;
  using Words = Pack<uint32_t>;

  static constexpr uint32_t per_thread = simd_width;
  static constexpr uint32_t group_width = simd_width;
  static constexpr uint32_t block_bytes = 16;

  template <class T>
  static MANYCHAIN_INLINE Pack<T> load(const T* address) {
    return from_parts<Pack<T>>(
        [&](auto i) { return hn::LoadU(typename Pack<T>::Tag(), address + i * Pack<T>::per_part); });
  }

  template <class T>
  static MANYCHAIN_INLINE void store(T* address, Pack<T> value) {
    MANYCHAIN_UNROLL
    for (std::size_t i = 0; i < Pack<T>::part_count; ++i) {
      hn::StoreU(value.part[i], typename Pack<T>::Tag(), address + i * Pack<T>::per_part);
    }
  }

  // Broadcasts one aligned 128-bit block to every 128-bit block of lanes.
  template <class T>
  static MANYCHAIN_INLINE Pack<T> broadcast_block(const T* block) {
    return from_parts<Pack<T>>([&](auto /*i*/) { return hn::LoadDup128(typename Pack<T>::Tag(), block); });
  }

  static MANYCHAIN_INLINE void add_in_place(double* address, Pack<double> value) {
    store(address, load(address) + value);
  }

  static MANYCHAIN_INLINE Words iota_from(uint32_t first) {
    return from_parts<Words>(
        [&](auto i) { return hn::Iota(Words::Tag(), first + static_cast<uint32_t>(i * Words::per_part)); });
  }

  // Each lane loads from its own slot indices, which must be below `size`.
  template <std::size_t Count>
  static MANYCHAIN_INLINE std::array<Words, Count> gather(const uint32_t* slots, uint32_t size,
                                                          const std::array<Words, Count>& indices) {
    if (size > max_scanned_slot_count)
      return transform_array(indices, [&](Words index) { return gather_any(slots, index); });
    std::array<Words, Count> result = transform_array(indices, [&](Words /*index*/) { return load(slots); });
    for (std::size_t slot = 1; slot < size; ++slot) {
      const Words words = load(slots + slot * group_width);
      unrolled<Count>([&](int i) { result[i] = select(indices[i] == Words(slot), words, result[i]); });
    }
    return result;
  }

  template <class T>
  static MANYCHAIN_INLINE Pack<T> gather_any(const T* slots, Words index) {
    if constexpr (sizeof(T) == sizeof(uint32_t)) {
      const auto offsets = lane_offsets(index);
      return from_parts<Pack<T>>(
          [&](auto i) { return hn::GatherIndex(typename Pack<T>::Tag(), slots, offsets.part[i]); });
    } else {
      std::array<std::int32_t, group_width> offsets;
      std::array<T, group_width> values;
      store(offsets.data(), lane_offsets(index));
      for (uint32_t lane = 0; lane < group_width; ++lane) values[lane] = slots[offsets[lane]];
      return load(values.data());
    }
  }

  // Returns table[index] for each lane. One register's width of entries after the table must be readable.
  static MANYCHAIN_INLINE Pack<float> shuffle(const float* table, uint32_t size, Words index) {
    constexpr uint32_t per_part = Pack<float>::per_part;
    Pack<float> result = permute(table, index);
    for (uint32_t first = per_part; first < size; first += per_part)
      result = select(convert<float>(index) < Pack<float>(first), result, permute(table + first, index));
    return result;
  }

  static MANYCHAIN_INLINE void scatter_word(uint32_t* slots, uint32_t size, Words index, Words value) {
    if (size > max_scanned_slot_count) return scatter(slots, index, value);
    for (std::size_t slot = 0; slot < size; ++slot) {
      uint32_t* const address = slots + slot * group_width;
      store(address, select(index == Words(slot), value, load(address)));
    }
  }

  // Scalar loads and stores are faster than a scatter instruction or lane extraction. Volatile stops the
  // compiler from substituting those.
  template <class T>
  static MANYCHAIN_INLINE void scatter(T* slots, Words index, Pack<T> value) {
    std::array<std::int32_t, group_width> offsets;
    std::array<T, group_width> values;
    store(offsets.data(), lane_offsets(index));
    store(values.data(), value);
    const volatile std::int32_t* const volatile_offsets = offsets.data();
    const volatile T* const volatile_values = values.data();
    unrolled<group_width>([&](int lane) { slots[volatile_offsets[lane]] = volatile_values[lane]; });
  }

 private:
  // Up to this slot count, a linear scan is faster than a gather instruction.
  static constexpr uint32_t max_scanned_slot_count = simd_width;

  static MANYCHAIN_INLINE Pack<std::int32_t> lane_offsets(Words index) {
    return reinterpret<std::int32_t>((index << std::countr_zero(group_width)) + iota_from(0));
  }
};

template <class T>
MANYCHAIN_INLINE T first_lane(Pack<T> x) {
  return hn::GetLane(x.part[0]);
}

template <class T>
MANYCHAIN_INLINE std::array<T, simd_width> unpack(Pack<T> x) {
  std::array<T, simd_width> lanes;
  SimdLanes::store(lanes.data(), x);
  return lanes;
}

}  // namespace manychain::kernels
