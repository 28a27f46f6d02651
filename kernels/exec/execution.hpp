// The execution context that every model and transition is a template over.
#pragma once

#include <type_traits>

#include "kernels/exec/lane_array.hpp"
#include "kernels/exec/thread_block.hpp"

namespace manychain::kernels {

// The size class of a model's GPU-specific code that accepts any inner dimension.
inline constexpr uint32_t unbounded_size_class = ~0U;

// SizeClass is the model's padded inner dimension if that is a compile-time constant, and 0 for the portable
// code.
template <class LanesType, class ContextType, class ScalarType, uint32_t SizeClass>
struct Execution {
  using Lanes = LanesType;
  using BlockContext = ContextType;
  using ThreadBlock = kernels::ThreadBlock<Lanes, BlockContext>;
  using Workspace = kernels::Workspace<Lanes>;

  using Scalar = ScalarType;
  using RealVec = typename Lanes::template Of<Scalar>;
  using DoubleVec = typename Lanes::template Of<double>;
  using UInt32Vec = typename Lanes::template Of<uint32_t>;

  template <class T>
  using Array = LaneArray<Lanes, T>;
  using Vector = Array<Scalar>;

  static constexpr bool is_specialized = SizeClass != 0;
  static constexpr uint32_t size_class = SizeClass == unbounded_size_class ? 0 : SizeClass;
  // If false, the launch plan chooses the memory space, and the workspace is accessed through generic
  // addresses.
  static constexpr bool is_in_shared_memory = size_class > 0;

  static MANYCHAIN_INLINE uint32_t extent(uint32_t size) { return size_class > 0 ? size_class : size; }

  // An array of extent(size) elements that is private to one warp.
  using Scratch = std::conditional_t<(size_class > 0), RegisterArray<Scalar, size_class>, Vector>;

  static MANYCHAIN_INLINE Scratch allocate_scratch(Workspace& workspace, uint32_t size) {
    if constexpr (size_class > 0) {
      return {};
    } else {
      return workspace.template allocate<Scalar>(size);
    }
  }
};

}  // namespace manychain::kernels
