// The threads that process one group of chains: each lane is a chain, and the warps divide its work. On a
// CPU, a thread block is one thread and counts as one warp.
#pragma once

#include "kernels/exec/lane_array.hpp"

namespace manychain::kernels {

// The indices from `first` up to `end` in steps of `stride`, for a range-based loop.
class StridedRange {
 public:
  MANYCHAIN_INLINE StridedRange(uint32_t first, uint32_t end, uint32_t stride)
      : index_(first), end_(end), stride_(stride) {}
  MANYCHAIN_INLINE StridedRange begin() const { return *this; }
  MANYCHAIN_INLINE uint32_t end() const { return end_; }
  MANYCHAIN_INLINE uint32_t operator*() const {
#if defined(__CUDA_ARCH__)
    // The range is short, so unrolling would only cost a division, registers and compilation time.
    asm volatile(".pragma \"nounroll\";");
#endif
    return index_;
  }
  MANYCHAIN_INLINE void operator++() {
    index_ += stride_;
#if defined(__CUDA_ARCH__)
    asm volatile("" : "+r"(index_));  // hides the iteration count from nvcc's front end, for the same reason
#endif
  }
  MANYCHAIN_INLINE bool operator!=(uint32_t end) const { return index_ < end; }

 private:
  uint32_t index_;
  uint32_t end_;
  uint32_t stride_;
};

// Several blocks (splits) may divide the work of one group. Each runs the whole transition on the same random
// numbers, and they add their partial sums through global memory; only the first records and stores.
struct SplitRequirements {
  uint32_t max_split_count = 1;
  uint32_t exchange_slot_count = 0;  // doubles for each chain and split
};

// BlockContext supplies warp_index(), size() (the warp count) and barrier(); this class adds the collectives.
// They combine the warps' values for each chain, and never values of different chains unless they say so.
template <class Lanes, class BlockContext>
class ThreadBlock : public BlockContext {
 public:
  using DoubleVec = typename Lanes::template Of<double>;

  MANYCHAIN_INLINE ThreadBlock(BlockContext context, Workspace<Lanes>& workspace)
      : BlockContext(context), terms_(workspace.template allocate<double>(context.size())) {}

  MANYCHAIN_INLINE bool is_first_warp() const { return this->warp_index() == 0; }

  // This warp's indices below `count`. For a given `first`, an index always belongs to the same warp, which
  // needs no barrier to read back what it wrote there.
  MANYCHAIN_INLINE StridedRange strided_range(uint32_t count) const { return strided_range(0, count); }
  MANYCHAIN_INLINE StridedRange strided_range(uint32_t first, uint32_t end) const {
    return {first + this->warp_index(), end, this->size()};
  }

  // Sums `term` over the warps, separately for each chain. Every warp must call it, and it acts as a barrier.
  //
  // Result: in every warp, with the same bits. Determinism: terms are added in warp order, so the bits depend
  // only on the terms and the warp count. Scratch: one double for each warp and chain, allocated by the
  // constructor and reusable on return.
  MANYCHAIN_INLINE DoubleVec sum(DoubleVec term) const {
    if (this->size() == 1) return term;
    terms_.set(this->warp_index(), term);
    this->barrier();
    DoubleVec total = terms_[0];
    MANYCHAIN_KEEP_LOOP
    for (uint32_t warp = 1; warp < this->size(); ++warp) total = total + terms_[warp];
    this->barrier();
    return total;
  }

  // Over the group's chains. Every warp must pass the same mask; unlike any(mask), the result may then decide
  // whether barriers are reached. A transition that does so must declare has_variable_length.
  template <class Mask>
  MANYCHAIN_INLINE bool is_true_for_any_chain(Mask mask) const {
    if constexpr (std::is_same_v<Lanes, ScalarLanes>) {
      return this->hardware.is_true_in_any_lane(mask);
    } else {
      return any(mask);
    }
  }

 private:
  LaneArray<Lanes, double> terms_;
};

}  // namespace manychain::kernels
