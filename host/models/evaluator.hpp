// Batched evaluation of a model's log density and gradient by its module's evaluator.
#pragma once

#include <Eigen/Core>
#include <cmath>

#include "host/core/monitor.hpp"
#include "host/runtime/chain_batch.hpp"

namespace manychain {

// The state of a continuous model's chains, with one row per chain.
struct Evaluations {
  Eigen::MatrixXd positions;
  Eigen::MatrixXd gradients;
  Eigen::VectorXd log_densities;
  Eigen::MatrixXd quantities;

  bool is_finite_at(Eigen::Index row) const {
    return std::isfinite(log_densities[row]) && gradients.row(row).allFinite();
  }

  // Returns the finite row with the highest density.
  std::optional<Eigen::Index> find_best_row() const;
};

Evaluations read_evaluations(const ChainBatch& chains);

// Both set each chain's position to its row of `positions`. Gradients are available only if the batch's
// sampler caches them.
void set_positions(ChainBatch& chains, const Eigen::MatrixXd& positions);
Evaluations evaluate_at(ChainBatch& chains, const Eigen::MatrixXd& positions);

// Evaluates any number of points, in batches of the chain count.
class BatchEvaluator {
 public:
  BatchEvaluator(ChainBatch chains, const Monitor& monitor) : chains_(std::move(chains)), monitor_(monitor) {}

  Evaluations evaluate(const Eigen::MatrixXd& positions);

 private:
  ChainBatch chains_;
  const Monitor& monitor_;
};

}  // namespace manychain
