// Enumerates the states of positive probability of a small discrete model.
#pragma once

#include <Eigen/Core>

#include "host/models/site_model.hpp"

namespace manychain {

inline constexpr double max_enumerated_state_count = 1 << 20;

// Includes the states of probability zero.
double count_states(const SiteModel& model);

class StateSpace {
 public:
  static constexpr int no_state = -1;

  explicit StateSpace(const SiteModel& model);

  const SiteModel& model() const { return model_; }
  int size() const { return static_cast<int>(codes_.size()); }
  const Eigen::VectorXd& probabilities() const { return probabilities_; }
  double log_density(int state) const { return log_densities_[state]; }
  std::uint32_t value(int state, std::uint32_t site) const {
    return codes_[state] / strides_[site] % cardinalities_[site];
  }

  // Returns the index of `state` with `site` set to `new_value`, or no_state.
  int with_value(int state, std::uint32_t site, std::uint32_t old_value, std::uint32_t new_value) const {
    return states_[codes_[state] + (new_value - old_value) * strides_[site]];
  }

  // Returns a tracked quantity in each state, minus its mean.
  Eigen::VectorXd centred(std::uint32_t tracked) const;

 private:
  const SiteModel& model_;
  std::vector<std::uint32_t> cardinalities_;
  std::vector<std::uint32_t> strides_;
  std::vector<std::uint32_t> codes_;  // by state: its values as mixed-radix digits, the last site's lowest
  std::vector<int> states_;           // indexed by code
  std::vector<double> log_densities_;
  std::vector<std::vector<double>> measures_;  // [quantity][state]
  Eigen::VectorXd probabilities_;
};

}  // namespace manychain
