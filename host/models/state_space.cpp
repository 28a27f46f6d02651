#include "host/models/state_space.hpp"

#include <cmath>
#include <numeric>

namespace manychain {

double count_states(const SiteModel& model) {
  double state_count = 1;
  for (std::uint32_t site = 0; site < model.get_site_count(); ++site)
    state_count *= model.get_cardinality(site);
  return state_count;
}

StateSpace::StateSpace(const SiteModel& model)
    : model_(model),
      cardinalities_(model.get_site_count()),
      strides_(model.get_site_count()),
      measures_(model.description().measured_count) {
  for (std::uint32_t site = model.get_site_count(), stride = 1; site-- > 0; stride *= cardinalities_[site]) {
    cardinalities_[site] = model.get_cardinality(site);
    strides_[site] = stride;
  }
  std::vector<std::uint32_t> sites(model.get_site_count());
  std::ranges::iota(sites, 0);
  Assignment values(sites.size());
  FactorGraph{cardinalities_, {}}.for_each_state(sites, values, [&] {
    const double log_density = model.log_density(values);
    states_.push_back(std::isinf(log_density) ? no_state : size());
    if (std::isinf(log_density)) return;
    codes_.push_back(static_cast<std::uint32_t>(states_.size() - 1));
    log_densities_.push_back(log_density);
    const std::vector<double> measures = model.compute_measures(values);
    for (std::size_t i = 0; i < measures.size(); ++i) measures_[i].push_back(measures[i]);
  });
  const Eigen::Map<Eigen::ArrayXd> log_densities(log_densities_.data(), size());
  probabilities_ = (log_densities - log_densities.maxCoeff()).exp();
  probabilities_ /= probabilities_.sum();
}

Eigen::VectorXd StateSpace::centred(std::uint32_t tracked) const {
  Eigen::VectorXd function(size());
  if (tracked < measures_.size()) {
    function = Eigen::Map<const Eigen::VectorXd>(measures_[tracked].data(), size());
  } else {
    std::uint32_t site = 0;
    auto indicator_value = static_cast<std::uint32_t>(tracked - measures_.size());
    while (indicator_value >= kernels::count_indicators(cardinalities_[site]))
      indicator_value -= kernels::count_indicators(cardinalities_[site++]);
    if (cardinalities_[site] == 2) indicator_value = 1;
    for (int state = 0; state < size(); ++state)
      function[state] = value(state, site) == indicator_value ? 1 : 0;
  }
  function.array() -= function[0];  // so that a constant becomes exactly 0
  return function.array() - probabilities_.dot(function);
}

}  // namespace manychain
