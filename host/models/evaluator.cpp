#include "host/models/evaluator.hpp"

namespace manychain {

using Eigen::Index;
using Eigen::MatrixXd;

std::optional<Index> Evaluations::find_best_row() const {
  std::optional<Index> best;
  for (Index row = 0; row < positions.rows(); ++row) {
    if (is_finite_at(row) && (!best || log_densities[row] > log_densities[*best])) best = row;
  }
  return best;
}

Evaluations read_evaluations(const ChainBatch& chains) {
  const kernels::StateLayout& layout = chains.get_state_layout();
  const Index dimension = layout.gradient_slot;
  const ChainTable table = chains.read_states();
  const Eigen::Map<const MatrixXd> state(table.column(0).data(), static_cast<Index>(table.get_chain_count()),
                                         static_cast<Index>(table.get_slot_count()));
  return {state.leftCols(dimension), state.middleCols(layout.gradient_slot, dimension),
          state.col(layout.log_density_slot), state.rightCols(chains.get_layout().measured_count)};
}

void set_positions(ChainBatch& chains, const MatrixXd& positions) {
  ChainTable table(positions.rows(), positions.cols());
  Eigen::Map<MatrixXd>(table.column(0).data(), positions.rows(), positions.cols()) = positions;
  chains.set_states(table);
}

Evaluations evaluate_at(ChainBatch& chains, const MatrixXd& positions) {
  set_positions(chains, positions);
  chains.launch(0);
  return read_evaluations(chains);
}

Evaluations BatchEvaluator::evaluate(const MatrixXd& positions) {
  const Index row_count = positions.rows();
  const Index batch_size = chains_.get_superchains().chain_count;
  Evaluations all{positions, MatrixXd(row_count, positions.cols()), Eigen::VectorXd(row_count),
                  MatrixXd(row_count, chains_.get_layout().measured_count)};
  MatrixXd batch = MatrixXd::Zero(batch_size, positions.cols());
  for (Index first = 0; first < row_count; first += batch_size) {
    monitor_.check();
    const Index count = std::min(batch_size, row_count - first);
    batch.topRows(count) = positions.middleRows(first, count);
    const Evaluations part = evaluate_at(chains_, batch);
    all.gradients.middleRows(first, count) = part.gradients.topRows(count);
    all.log_densities.segment(first, count) = part.log_densities.head(count);
    all.quantities.middleRows(first, count) = part.quantities.topRows(count);
  }
  return all;
}

}  // namespace manychain
