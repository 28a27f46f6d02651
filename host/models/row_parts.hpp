// Partitions the rows of a tall matrix into blocks for threads. The partition depends only on the shape, so
// results are bitwise independent of the thread count.
#pragma once

#include <Eigen/Core>
#include <algorithm>

#include "kernels/exec/workers.hpp"

namespace manychain {

class RowBlocks {
 public:
  // A block has far more rows than columns, and its row count is a multiple of `unit`.
  explicit RowBlocks(const Eigen::MatrixXd& matrix)
      : row_count_(matrix.rows()), block_row_count_(unit * std::max(Eigen::Index{8}, matrix.cols() / 16)) {}

  static constexpr Eigen::Index unit = 512;

  Eigen::Index get_block_count() const { return (row_count_ + block_row_count_ - 1) / block_row_count_; }

  // Calls visit(block_index, first_row, row_count).
  template <class Visit>
  void for_each(kernels::Workers& workers, Visit visit) const {
    workers.for_each(get_block_count(), 1, [&](std::size_t index) {
      const auto block_index = static_cast<Eigen::Index>(index);
      visit(block_index, block_index * block_row_count_,
            std::min(block_row_count_, row_count_ - block_index * block_row_count_));
    });
  }

 private:
  Eigen::Index row_count_;
  Eigen::Index block_row_count_;
};

}  // namespace manychain
