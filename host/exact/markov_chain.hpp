// A single-site sampler and its scan as sparse transition matrices, built from the sampler's own update rule.
#pragma once

#include <Eigen/SparseCore>

#include "host/models/state_space.hpp"
#include "host/samplers/site_sampler.hpp"

namespace manychain {

using Transitions = Eigen::SparseMatrix<double, Eigen::RowMajor>;

// A transition may depend on a phase: the position in a sweep, or the set of sites that the sweep has
// visited. Steps cycle through layers of equally likely phases, and the first layer has one phase. A random
// scan has one layer and one matrix.
class MarkovChain {
 public:
  struct Choice {
    std::size_t matrix;
    Eigen::Index next_phase;
  };
  using Phase = std::vector<Choice>;  // equally likely
  using Layer = std::vector<Phase>;

  // `sampler` must be a SiteSampler.
  MarkovChain(const StateSpace& space, const Sampler& sampler, const Monitor& monitor);

  const StateSpace& space() const { return *space_; }

  // The intended stationary distribution: the target times the mean site rate.
  const Eigen::VectorXd& probabilities() const { return probabilities_; }

  // A tracked quantity minus its mean, times the importance weight of a draw.
  Eigen::VectorXd centred(std::uint32_t tracked) const {
    return space_->centred(tracked).cwiseQuotient(rates_);
  }

  const std::vector<Layer>& layers() const { return layers_; }
  const std::vector<Transitions>& matrices() const { return matrices_; }
  bool is_homogeneous() const { return layers_.size() == 1; }

  // Maps a function of the state after a step of `layer` to its expectation before that step. Columns are
  // phases.
  Eigen::MatrixXd compute_expectation(std::size_t layer, const Eigen::MatrixXd& function) const;

  // Applies `compute_expectation` once for each layer.
  Eigen::VectorXd compute_cycle_expectation(const Eigen::VectorXd& function) const;

  // The number of multiplications in a cycle.
  double compute_cycle_cost() const;

 private:
  const StateSpace* space_;
  Eigen::VectorXd rates_;
  Eigen::VectorXd probabilities_;
  std::vector<Transitions> matrices_;
  std::vector<Layer> layers_;
};

// An upper bound on the nonzero entries of one cycle's matrices, counted once per use.
double compute_cycle_cost_bound(const SiteModel& model, kernels::Scan scan);

}  // namespace manychain
