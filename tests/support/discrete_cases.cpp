#include "tests/support/discrete_cases.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <map>

#include "host/models/uai_model.hpp"

namespace manychain::test {

Case make_graph_case(const FactorGraph& graph) {
  const auto site_count = static_cast<std::uint32_t>(graph.cardinalities.size());
  return {graph, make_uai_model(graph, {}, "graph"),
          make_site_layout(site_count, std::ranges::max(graph.cardinalities), 0)};
}

Case make_potts_case(const PottsOptions& options) {
  return {make_potts_graph(options), make_potts(options),
          make_site_layout(options.rows * options.columns, options.values, options.values)};
}

void expect_state_frequencies(const Case& model, const ChainBatch& chains,
                              const Eigen::VectorXd& expected_probabilities) {
  std::map<Assignment, double> state_counts;
  for (const Start& state : model.states(chains)) ++state_counts[model.unpack_values(state)];
  const std::vector<Assignment> states = list_states(model.graph);
  const double count = chains.get_superchains().chain_count;
  for (Eigen::Index to = 0; to < expected_probabilities.size(); ++to) {
    const double observed = state_counts[states[to]];
    const boost::math::binomial distribution(count, std::max(expected_probabilities[to], 0.0));
    const double tail = std::min(cdf(distribution, observed),
                                 observed == 0 ? 1 : cdf(complement(distribution, observed - 1)));
    ASSERT_GT(tail, 1e-7) << observed << " chains in this state, expected "
                          << count * expected_probabilities[to];
  }
}

FactorGraph make_coupled_graph(std::uint32_t site_count, std::uint32_t cardinality, std::uint64_t seed) {
  RandomSource random(seed, 0);
  FactorGraph graph{std::vector(site_count, cardinality), {}};
  for (std::uint32_t index = 0; index < 2 * site_count; ++index) {
    const std::uint32_t first = random.below(site_count);
    Factor& factor = graph.factors.emplace_back(
        Factor{{first, (first + 1 + random.below(site_count - 1)) % site_count}, {}});
    const double coupling = cardinality == 2 ? random.normal() : random.uniform();
    for (std::uint32_t x = 0; x < cardinality; ++x) {
      const double field = 0.5 * random.normal();
      for (std::uint32_t y = 0; y < cardinality; ++y)
        factor.log_weights.push_back(field + 0.1 * y + (x == y ? coupling : 0));
    }
  }
  return graph;
}

}  // namespace manychain::test
