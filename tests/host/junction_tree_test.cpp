// Exact marginals, modes and partition functions, against enumeration and closed forms.
#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "host/core/monitor.hpp"
#include "host/models/network.hpp"
#include "host/models/site_model.hpp"
#include "host/models/uai_model.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

std::vector<std::uint32_t> make_random_cardinalities(std::uint64_t seed) {
  RandomSource random(seed, 1);
  std::vector<std::uint32_t> cardinalities(1 + random.below(7));
  for (std::uint32_t& cardinality : cardinalities) cardinality = 1 + random.below(4);
  return cardinalities;
}

Assignment get_mode_assignment(const ExactResult& result) {
  Assignment mode;
  for (const NamedValue& variable : result.mode) mode.push_back(static_cast<std::uint32_t>(variable.value));
  return mode;
}

void expect_enumeration(const FactorGraph& graph, const Evidence& evidence) {
  std::map<std::string, double> totals;
  double mass = 0;
  double max_log_density = -infinity;
  for (const Assignment& state : list_states(graph)) {
    const auto agrees = [&](const auto& observation) {
      return state[observation.first] == observation.second;
    };
    const double log_density = graph.log_density(state);
    if (!std::ranges::all_of(evidence, agrees) || std::isinf(log_density)) continue;
    const double weight = std::exp(log_density);
    mass += weight;
    max_log_density = std::max(max_log_density, log_density);
    totals["sum"] += weight * std::accumulate(state.begin(), state.end(), 0.0);
    totals["log-density"] += weight * log_density;
    for (std::size_t i = 0; i < state.size(); ++i) totals[fmt::format("x[{}]={}", i, state[i])] += weight;
  }
  const ModelPointer model = make_uai_model(graph, evidence, "graph");
  if (mass == 0) {
    EXPECT_THAT(get_input_error([&] { exact(*model); }), HasSubstr("has probability zero"));
    return;
  }
  const ExactResult result = exact(*model);
  EXPECT_NEAR(result.log_partition, std::log(mass), 1e-12);
  EXPECT_NEAR(graph.log_density(get_mode_assignment(result)), max_log_density, 1e-12);
  EXPECT_NEAR(result.quantities[1].at_mode, max_log_density, 1e-12);
  for (const ExactQuantity& quantity : result.quantities)
    EXPECT_NEAR(quantity.mean, totals[quantity.name] / mass, 1e-12) << quantity.name;
}

TEST(JunctionTree, MatchesEnumerationOnRandomForestsWithZerosAndEvidence) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const FactorGraph graph =
        make_random_forest(make_random_cardinalities(seed), seed % 3 == 0 ? 0.25 : 0, seed);
    expect_enumeration(graph, seed % 2 == 0 ? Evidence() : Evidence{{0, graph.cardinalities[0] - 1}});
  }
}

TEST(JunctionTree, MatchesEnumerationOnSmallGraphsWithCycles) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::vector<std::uint32_t> cardinalities = make_random_cardinalities(seed);
    cardinalities.insert(cardinalities.end(), {2, 2, 2});
    expect_enumeration(make_random_graph(cardinalities, static_cast<int>(2 + seed % 9), 0.05, seed), {});
  }
}

// Weights of e^-600 and less are beyond the linear scale.
TEST(JunctionTree, MatchesEnumerationUnderExtremeLogWeights) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    FactorGraph graph = make_random_graph({2, 3, 2, 2, 3, 2}, 9, 0.05, seed);
    const double expected = exact(*make_uai_model(graph, {}, "graph")).log_partition;
    // Each pair of factors cancels.
    for (const Factor& factor : make_random_graph(graph.cardinalities, 6, 0, seed + 100).factors) {
      for (const double scale : {400, -400}) {
        for (double& entry : graph.factors.emplace_back(factor).log_weights) entry *= scale;
      }
    }
    EXPECT_NEAR(exact(*make_uai_model(graph, {}, "graph")).log_partition, expected, 1e-10) << seed;
  }
}

// Its largest tables have several blocks and parts. Conditioning on a value is a different computation of a
// marginal, by the upward pass alone.
TEST(JunctionTree, WideMarginalsMatchConditionedPartitionsOnAnyThreadCount) {
  std::vector<std::uint32_t> cardinalities(24, 2);
  for (std::size_t variable = 0; variable < 24; variable += 8) cardinalities[variable] = 3;
  for (const double scale : {1, 60}) {
    FactorGraph graph = make_random_graph(cardinalities, 260, 0, 5);
    for (Factor& factor : graph.factors) {
      for (double& entry : factor.log_weights) entry *= scale;
    }
    const ModelPointer model = make_uai_model(graph, {}, "graph");
    ASSERT_GT(dynamic_cast<const SiteModel&>(*model).get_plans().find_tree(Monitor())->max_table_size,
              1 << 16);
    const ExactResult result = exact(*model, {.threads = 3});
    const ExactResult serial = exact(*model, {.threads = 1});
    for (std::size_t i = 0; i < result.quantities.size(); ++i)
      EXPECT_EQ(result.quantities[i].mean, serial.quantities[i].mean);
    for (std::uint32_t variable = 0; variable < 24; variable += 3) {
      const double conditioned = exact(*make_uai_model(graph, {{variable, 1}}, "graph")).log_partition;
      const auto marginal =
          std::ranges::find(result.quantities, fmt::format("x[{}]=1", variable), &ExactQuantity::name);
      EXPECT_NEAR(marginal->mean / std::exp(conditioned - result.log_partition), 1, 1e-9);
    }
    Assignment mode = get_mode_assignment(result);
    const double max_log_density = graph.log_density(mode);
    for (std::uint32_t& value : mode) {
      const std::uint32_t best = std::exchange(value, value == 0 ? 1 : 0);
      EXPECT_LT(graph.log_density(mode), max_log_density);
      value = best;
    }
  }
}

TEST(JunctionTree, PottsMeansMatchEnumeration) {
  for (const PottsOptions options : {PottsOptions{2, 3, 4, -0.6}, {3, 4, 2, 0.9}, {2, 2, 5, 0}}) {
    const ModelPointer model = make_potts(options);
    const FactorGraph graph = make_potts_graph(options);
    const Eigen::VectorXd weights = probabilities(graph);
    std::array<double, 3> expected{};
    for (Eigen::Index index = 0; const Assignment& state : list_states(graph)) {
      const std::vector<double> measures = dynamic_cast<const SiteModel&>(*model).compute_measures(state);
      for (std::size_t i = 0; i < 3; ++i)
        expected[i] += weights[index] * model->description().quantities[i].at(measures[i]);
      ++index;
    }
    const ExactResult result = exact(*model);
    for (std::size_t i = 0; i < 3; ++i) EXPECT_NEAR(result.quantities[i].mean, expected[i], 1e-9);
  }
}

TEST(JunctionTree, PottsModelMatchesFactorGraph) {
  const ExactResult direct = exact(*make_potts({3, 3, 3, 0.7}));
  const ExactResult by_graph = exact(*make_uai_model(make_potts_graph({3, 3, 3, 0.7}), {}, "graph"));
  EXPECT_NEAR(direct.log_partition, by_graph.log_partition, 1e-11);
  EXPECT_NEAR(0.7 * direct.quantities[0].mean, by_graph.quantities[1].mean, 1e-11);
  EXPECT_EQ(direct.quantities[0].at_mode, 18);
}

TEST(JunctionTree, KeepsPrecisionOfTinyMarginal) {
  const ExactResult result = exact(*make_uai_model({{2}, {{{0}, {-200, 0}}}}, {}, "graph"));
  EXPECT_NEAR(std::log(result.quantities[2].mean), -200, 1e-10);
}

Network make_tree_network(std::uint32_t vertex_count, std::uint32_t (*parent)(std::uint32_t)) {
  Network network{"edges", {}, {}, std::vector<Inspection>(vertex_count)};
  for (std::uint32_t vertex = 0; vertex < vertex_count; ++vertex) {
    network.vertices.push_back(std::to_string(vertex));
    if (vertex > 0) network.edges.emplace_back(parent(vertex), vertex);
  }
  return network;
}

// With no field, each edge of a tree multiplies the partition function by 2 cosh(coupling).
TEST(JunctionTree, IsAccurateOnLongPathAndWideStar) {
  constexpr std::uint32_t vertex_count = 200000;
  for (const auto parent :
       {+[](std::uint32_t vertex) { return vertex - 1; }, +[](std::uint32_t) { return 0U; }}) {
    const ExactResult result =
        exact(*make_network(make_tree_network(vertex_count, parent), {.coupling = 3, .field = 0}));
    EXPECT_NEAR(result.log_partition, std::log(2) + (vertex_count - 1) * std::log(2 * std::cosh(3)), 1e-8);
    EXPECT_NEAR(result.quantities.back().mean, 0.5, 1e-12);
    EXPECT_TRUE(std::isnan(result.quantities[1].mean));
    EXPECT_THAT(result.warnings.at(0), HasSubstr("over-twice-detected"));
  }
}

TEST(JunctionTree, NetworkModelMatchesDefinition) {
  for (const std::uint32_t vertex_count : {7, 8}) {
    Network network = make_tree_network(vertex_count, [](std::uint32_t vertex) { return vertex / 3; });
    if (vertex_count == 8) network.edges.emplace_back(4, 7);
    network.inspections[1] = Inspection::not_detected;
    network.inspections[5] = network.inspections[6] = Inspection::detected;
    double mass = 0;
    double excess_mass = 0;
    for (const Assignment& x : list_states({std::vector<std::uint32_t>(vertex_count, 2), {}})) {
      const double infected = std::accumulate(x.begin(), x.end(), 0.0);
      double exponent = -0.4 * infected;
      for (const auto& [from, to] : network.edges) exponent += 0.6 * (2.0 * x[from] - 1) * (2.0 * x[to] - 1);
      const double weight = std::exp(exponent) * (1 - 0.3 * x[1]) * 0.3 * x[5] * 0.3 * x[6];
      mass += weight;
      excess_mass += infected > 4 ? weight : 0;
    }
    const ModelPointer model = make_network(network, {0.6, -0.4, 0.3});
    EXPECT_NEAR(exact(*model).log_partition, std::log(mass), 1e-12);
    EXPECT_NEAR(exact(*model).quantities[1].mean, excess_mass / mass, 1e-12);
    const SampleResult sampled = sample(*model, make_seeded_options());
    EXPECT_EQ(sampled.run.kernels[0].kernel, "exact");
    EXPECT_NEAR(sampled.quantities[1].mean, excess_mass / mass, 4.5 * sampled.quantities[1].mcse);
  }
}

TEST(JunctionTree, RareIndicatorDoesNotProlongRun) {
  Network network = make_tree_network(6, [](std::uint32_t vertex) { return vertex - 1; });
  network.inspections[0] = network.inspections[3] = Inspection::detected;
  const SampleResult result =
      sample(*make_network(network, {.coupling = 0, .field = -2.5}), make_seeded_options());
  EXPECT_FALSE(result.quantities[1].constant);
  EXPECT_LT(result.run.steps * result.run.chains, 30000);
}

TEST(JunctionTree, RefusesPastMemoryLimitWithSize) {
  const std::string message =
      get_input_error([] { exact(*make_potts({7, 7, 2, 1}), {.memory_limit = 0.1}); });
  EXPECT_THAT(message, testing::ContainsRegex("needs [0-9.]+ MB .*limit is 0.1 MB.*manychain::sample"));
  EXPECT_THAT(get_input_error([] { exact(*make_potts({2000, 2000, 2, 1})); }), HasSubstr("too wide"));
  SampleOptions options = make_seeded_options();
  options.kernel = "exact:memory-limit=0.1";
  EXPECT_THAT(get_input_error([&] { sample(*make_potts({7, 7, 2, 1}), options); }),
              HasSubstr("limit is 0.1 MB"));
}

TEST(EliminationOrder, FindsTheWidthOfAGrid) {
  constexpr std::uint32_t side = 20;
  FactorGraph graph{std::vector<std::uint32_t>(std::size_t{side} * side, 2), {}};
  const auto shuffle = [](std::uint32_t site) { return site * 77 % (side * side); };
  for (std::uint32_t site = 0; site < side * side; ++site) {
    if (site % side > 0) graph.factors.push_back({{shuffle(site), shuffle(site - 1)}, {1, 0, 0, 1}});
    if (site >= side) graph.factors.push_back({{shuffle(site), shuffle(site - side)}, {1, 0, 0, 1}});
  }
  EXPECT_EQ(find_elimination_tree(prune(graph).value(), Monitor()).value().max_table_size, 2 << side);
}

// The last graph is complete, and so has a dense core.
TEST(EliminationOrder, BlocksKeepToTheLimitAndCoverEveryVariable) {
  for (std::uint64_t seed = 0; seed <= 30; ++seed) {
    std::vector<std::uint32_t> cardinalities(40);
    for (std::size_t variable = 0; variable < 40; ++variable)
      cardinalities[variable] = 2 + (variable + seed) % 3;
    const PrunedGraph graph =
        prune(make_random_graph(cardinalities, seed < 30 ? 20 + 5 * static_cast<int>(seed) : 3000, 0, seed))
            .value();
    const double max_table_size = 4 << seed % 7;
    std::set<std::uint32_t> covered;
    for (const EliminationTree& block : find_blocks(graph, max_table_size, Monitor())) {
      EXPECT_LE(block.max_table_size, max_table_size) << seed;
      covered.insert_range(block.variables);
    }
    EXPECT_EQ(covered.size(), 40) << seed;
  }
}

}  // namespace
}  // namespace manychain::test
