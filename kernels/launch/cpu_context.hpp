// The BlockContext of a CPU: one thread, which may use the thread pool for the partitions of a long sum.
#pragma once

#include <cstdint>

#include "kernels/exec/subnormals.hpp"
#include "kernels/exec/workers.hpp"

namespace manychain::kernels {

class CpuContext {
 public:
  CpuContext(std::uint32_t chain_count, Workers* workers) : chain_count_(chain_count), workers_(workers) {}

  static constexpr std::uint32_t warp_index() { return 0; }
  static constexpr std::uint32_t size() { return 1; }
  static constexpr void barrier() {}
  static constexpr bool is_first_split() { return true; }
  static constexpr void wait_for_splits() {}

  // The chain count of the whole batch.
  std::uint32_t get_chain_count() const { return chain_count_; }

  // Calls visit(part) for each index below `part_count`, in any order and on any thread, and then returns.
  template <class Visit>
  void for_each_part(std::uint32_t part_count, Visit visit) const {
    const auto visit_flushed = [&](std::size_t part) {
      [[maybe_unused]] const FlushSubnormals flush;
      visit(static_cast<std::uint32_t>(part));
    };
    if (workers_ != nullptr) return workers_->for_each(part_count, 1, visit_flushed);
    for (std::uint32_t part = 0; part < part_count; ++part) visit(part);
  }

 private:
  std::uint32_t chain_count_;
  Workers* workers_;
};

}  // namespace manychain::kernels
