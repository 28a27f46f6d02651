// The tasks that follow each step of a pilot on its device, so that the host need not wait for it.
#pragma once

#include <limits>
#include <variant>

#include "kernels/adaptation/adapted_step.hpp"
#include "kernels/adaptation/matrix_tasks.hpp"
#include "kernels/math/normal.hpp"

namespace manychain::kernels {

// Doubles laid out as [group][slot][chain of the group].
struct GroupedSlots {
  double* data;
  uint32_t slot_count;
  uint32_t group_width;

  MANYCHAIN_INLINE double& operator()(std::size_t chain, std::size_t slot) const {
    return data[(chain / group_width * slot_count + slot) * group_width + chain % group_width];
  }
};

// Between the leading slots and a matrix with a row for each chain. The chains fill whole groups.
struct CopySlots {
  MatrixView matrix;
  GroupedSlots slots;
  bool writes_slots = false;

  std::size_t size() const { return std::size_t{matrix.row_count / slots.group_width} * matrix.column_count; }
  std::size_t get_work() const { return slots.group_width; }

  MANYCHAIN_INLINE void operator()(std::size_t index) const {
    const std::size_t first_chain = index / matrix.column_count * slots.group_width;
    double* const lanes = &slots(first_chain, index % matrix.column_count);
    double* const rows = &matrix(first_chain, index % matrix.column_count);
    for (uint32_t lane = 0; lane < slots.group_width; ++lane) {
      (writes_slots ? lanes : rows)[lane] = (writes_slots ? rows : lanes)[lane];
    }
  }
};

// Copies the positions and the gradients, clipped as the sampler saw them, to a ring of steps. `history` has
// a block of rows for each step, and the positions in the first half of its columns.
struct AppendHistory {
  MatrixView history;
  MatrixView positions;
  MatrixView gradients;
  const double* gradient_norms;
  const AdaptedStep* step;

  std::size_t size() const { return positions.column_count; }
  std::size_t get_work() const { return std::size_t{3} * positions.row_count; }

  MANYCHAIN_INLINE void operator()(std::size_t column) const {
    const uint32_t chain_count = positions.row_count;
    const uint32_t first_row = step->step_count % (history.row_count / chain_count) * chain_count;
    const double max_norm = step->max_gradient_norm;
    for (uint32_t chain = 0; chain < chain_count; ++chain) {
      const double factor =
          max_norm > 0 && gradient_norms[chain] > max_norm ? max_norm / gradient_norms[chain] : 1;
      history(first_row + chain, column) = positions(chain, column);
      history(first_row + chain, positions.column_count + column) = factor * gradients(chain, column);
    }
  }
};

// On a normal target, the acceptance rate is about 2 Phi(-c step_size^order).
struct AcceptanceGoal {
  double rate = 0.8;
  double order = 2;
  double long_step_margin = 0;  // times min(1, step_size^2), it is added to the rate
};

struct StepSizeRule {
  AcceptanceGoal goal{};
  double gain = 0;  // the power of the correction that would reach the goal; 0 keeps the step size
  double max_step_size = std::numeric_limits<double>::infinity();
  double settled_correction = 1;      // a correction within this factor sets AdaptedStep::is_settled
  bool adapts_gradient_clip = false;  // to the step size and the chains' median gradient norm

  MANYCHAIN_INLINE double compute_correction(double step_size, double acceptance) const {
    if (gain == 0) return 1;
    const double rate = goal.rate + goal.long_step_margin * min(1.0, step_size * step_size);
    const double excess =
        normal_quantile(min(max(acceptance, 1e-4), 1 - 1e-4) / 2) / normal_quantile(rate / 2);
    return min(min(max(::pow(excess, -gain / goal.order), 0.2), 4.0), max_step_size / step_size);
  }
};

// Reorders `values`. NaN counts as the largest.
MANYCHAIN_INLINE double select_median(double* values, uint32_t count) {
  const int target = static_cast<int>(count / 2);
  for (uint32_t i = 0; i < count; ++i) {
    if (!(values[i] < std::numeric_limits<double>::infinity()))
      values[i] = std::numeric_limits<double>::infinity();
  }
  for (int low = 0, high = static_cast<int>(count) - 1; low < high;) {
    const double pivot = values[target];
    int left = low;
    int right = high;
    while (left <= right) {
      while (values[left] < pivot) ++left;
      while (pivot < values[right]) --right;
      if (left > right) break;
      const double swapped = values[left];
      values[left++] = values[right];
      values[right--] = swapped;
    }
    if (right < target) low = left;
    if (target < left) high = right;
  }
  return values[target];
}

// With `acceptances`, it follows a step: it reads and clears them, and corrects the step size. Without, it
// precedes one, and clears is_settled.
struct UpdateStepSize {
  AdaptedStep* step;
  StepSizeRule rule;
  uint32_t chain_count;
  double* gradient_norms;  // left in any order
  GroupedSlots acceptances{};

  static std::size_t size() { return 1; }
  std::size_t get_work() const { return chain_count; }

  MANYCHAIN_INLINE void operator()(std::size_t /*index*/) const {
    step->is_settled = false;
    if (acceptances.data != nullptr) {
      double total = 0;
      for (uint32_t chain = 0; chain < chain_count; ++chain) {
        total += acceptances(chain, 0);
        acceptances(chain, 0) = 0;
      }
      step->mean_acceptance = total / chain_count;
      const double correction = rule.compute_correction(step->step_size, step->mean_acceptance);
      step->step_size *= correction;
      step->is_settled = max(correction, 1 / correction) < rule.settled_correction;
      ++step->step_count;
    }
    // The clip is above the gradients of the bulk, and above those of any bounce that the step size resolves.
    if (rule.adapts_gradient_clip)
      step->max_gradient_norm = 1.5 * select_median(gradient_norms, chain_count) + 2 + 2.5 / step->step_size;
  }
};

using DeviceTask = std::variant<MatrixProduct, CopyMatrix, AffineColumns, CentreColumns, ColumnNorms,
                                ColumnCorrelations, CopySlots, AppendHistory, UpdateStepSize>;

}  // namespace manychain::kernels
