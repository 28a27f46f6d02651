// Per-chain arrays, laid out as [slot][chain of the group], and the workspace that allocates them.
#pragma once

#include <array>
#include <cstddef>

#include "kernels/exec/scalar_lanes.hpp"

namespace manychain::kernels {

template <class Lanes, class T>
class LaneArray {
 public:
  using Value = typename Lanes::template Of<T>;

  LaneArray() = default;
  MANYCHAIN_INLINE explicit LaneArray(T* first_lane) : first_lane_(first_lane) {}

  MANYCHAIN_INLINE Value operator[](uint32_t slot) const { return Lanes::load(address(slot)); }
  MANYCHAIN_INLINE void set(uint32_t slot, Value value) const { Lanes::store(address(slot), value); }
  MANYCHAIN_INLINE void add(uint32_t slot, Value value) const { set(slot, (*this)[slot] + value); }
  MANYCHAIN_INLINE T& at(uint32_t slot, uint32_t lane) const { return address(slot)[lane]; }
  MANYCHAIN_INLINE LaneArray from(uint32_t slot) const { return LaneArray(address(slot)); }
  MANYCHAIN_INLINE T* address(uint32_t slot) const {
    return first_lane_ + std::size_t{slot} * Lanes::group_width;
  }

  // Each lane loads from its own slot index, which must be below `size`.
  template <std::size_t Count>
  MANYCHAIN_INLINE std::array<Value, Count> gather(uint32_t size,
                                                   const std::array<Value, Count>& indices) const {
    return Lanes::gather(first_lane_, size, indices);
  }
  MANYCHAIN_INLINE Value gather(uint32_t size, Value index) const { return gather<1>(size, {index})[0]; }
  MANYCHAIN_INLINE void scatter_word(uint32_t size, Value index, Value value) const {
    Lanes::scatter_word(first_lane_, size, index, value);
  }

  // As gather and scatter_word, for any element type and any slot count.
  MANYCHAIN_INLINE Value gather_any(typename Lanes::template Of<uint32_t> index) const {
    return Lanes::gather_any(first_lane_, index);
  }
  MANYCHAIN_INLINE void scatter(typename Lanes::template Of<uint32_t> index, Value value) const {
    Lanes::scatter(first_lane_, index, value);
  }

 private:
  T* first_lane_ = nullptr;
};

// The global memory in which the blocks of a grid keep their arrays from Workspace::allocate_global. It is
// filled downwards, with the blocks' copies of one array next to each other.
struct GlobalArena {
  std::byte* end = nullptr;
  uint32_t block_index = 0;
  uint32_t block_count = 0;
};

// A bump allocator over the memory that a thread block shares for one launch. With null memory, it only
// counts the bytes requested.
template <class Lanes>
class Workspace {
 public:
  Workspace() = default;
  MANYCHAIN_INLINE Workspace(std::byte* memory, uint32_t lane, GlobalArena arena = {})
      : memory_(memory), lane_(lane), arena_(arena) {}

  template <class T>
  MANYCHAIN_INLINE LaneArray<Lanes, T> allocate(std::size_t slot_count) {
    const std::size_t offset = bytes_;
    bytes_ += slot_count * Lanes::group_width * sizeof(T);
#if !defined(__CUDA_ARCH__)  // a pointer that may be null has no known address space
    if (memory_ == nullptr) return {};
#endif
    return LaneArray<Lanes, T>(reinterpret_cast<T*>(memory_ + offset) + lane_);
  }

  // For large arrays that are accessed seldom: on a GPU they take no shared memory.
  template <class T>
  MANYCHAIN_INLINE LaneArray<Lanes, T> allocate_global(std::size_t slot_count) {
    if constexpr (std::is_same_v<Lanes, ScalarLanes>) {
      const std::size_t size = slot_count * Lanes::group_width * sizeof(T);
      global_bytes_ += size;
      if (arena_.end == nullptr) return {};
      std::byte* const first = arena_.end - global_bytes_ * arena_.block_count + size * arena_.block_index;
      return LaneArray<Lanes, T>(reinterpret_cast<T*>(first) + lane_);
    } else {
      return allocate<T>(slot_count);
    }
  }

  MANYCHAIN_INLINE std::size_t bytes() const { return bytes_; }
  MANYCHAIN_INLINE std::size_t get_global_bytes() const { return global_bytes_; }

 private:
  std::byte* memory_ = nullptr;
  uint32_t lane_ = 0;
  GlobalArena arena_{};
  std::size_t bytes_ = 0;
  std::size_t global_bytes_ = 0;
};

// A per-thread array that stays in registers, provided that every loop over it is unrolled.
template <class T, uint32_t Size>
class RegisterArray {
 public:
  MANYCHAIN_INLINE T operator[](uint32_t slot) const { return values_[slot]; }
  MANYCHAIN_INLINE void set(uint32_t slot, T value) { values_[slot] = value; }
  MANYCHAIN_INLINE T& at(uint32_t slot, uint32_t /*lane*/) { return values_[slot]; }

 private:
  std::array<T, Size> values_{};
};

}  // namespace manychain::kernels
