// Models whose dominant mode no local sampler can find.
#include "host/inference/parity_core.hpp"

#include <bit>

#include "host/models/uai_model.hpp"
#include "tests/support/discrete_cases.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

struct CheckShape {
  std::uint32_t variable_count;
  std::uint32_t check_count;
  std::uint32_t arity;
  double log_weight;
  std::uint32_t cardinality = 2;
};

// Appends variables and checks on them. A check has `log_weight` where its variables' sum equals that in a
// random planted state, modulo the cardinality.
FactorGraph add_planted_checks(FactorGraph graph, const CheckShape& shape, std::uint64_t seed) {
  RandomSource random(seed, 0);
  const auto draw_index = [&](std::uint32_t count) {
    return static_cast<std::uint32_t>(random.uniform() * count);
  };
  const auto first = static_cast<std::uint32_t>(graph.cardinalities.size());
  graph.cardinalities.resize(first + shape.variable_count, shape.cardinality);
  Assignment planted(graph.cardinalities.size());
  for (std::uint32_t& value : planted) value = draw_index(shape.cardinality);
  Assignment values = planted;
  for (std::uint32_t check = 0; check < shape.check_count; ++check) {
    Factor& factor = graph.factors.emplace_back();
    while (factor.scope.size() < shape.arity) {
      const std::uint32_t variable = first + draw_index(shape.variable_count);
      if (!std::ranges::contains(factor.scope, variable)) factor.scope.push_back(variable);
    }
    graph.for_each_state(factor.scope, values, [&] {
      std::uint32_t difference = 0;
      for (const std::uint32_t variable : factor.scope)
        difference += shape.cardinality + values[variable] - planted[variable];
      factor.log_weights.push_back(difference % shape.cardinality == 0 ? shape.log_weight : 0);
    });
  }
  return graph;
}

TEST(ParityCore, IsFoundWhereThePlantedStateHasMuchOfTheMass) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    EXPECT_TRUE(find_parity_core(add_planted_checks({}, {40, 200, 5, 0.4}, seed)));
    EXPECT_TRUE(find_parity_core(add_planted_checks({}, {300, 900, 3, 1}, seed)));
    EXPECT_TRUE(find_parity_core(add_planted_checks({}, {30, 120, 4, 0.6, 3}, seed)));
    const FactorGraph sparse = add_planted_checks({}, {1000, 1000, 3, 0.6}, seed);
    EXPECT_FALSE(find_parity_core(sparse));
    EXPECT_LE(find_parity_core(add_planted_checks(sparse, {40, 200, 5, 0.4}, seed)).value().variable_count,
              45);
  }
}

TEST(ParityCore, IsFoundDespiteZerosFieldsAndSplitTables) {
  FactorGraph with_zeros = add_planted_checks({}, {50, 250, 8, 0.4}, 1);
  for (Factor& factor : with_zeros.factors) *std::ranges::min_element(factor.log_weights) = -infinity;
  EXPECT_TRUE(find_parity_core(with_zeros));

  FactorGraph with_fields = add_planted_checks({}, {24, 600, 7, 0.25}, 2);
  for (std::uint32_t variable = 0; variable < 24; ++variable)
    with_fields.factors.push_back({{variable}, {0, 2.5}});
  EXPECT_TRUE(find_parity_core(with_fields));

  const FactorGraph whole = add_planted_checks({}, {40, 200, 4, 0.4}, 3);
  FactorGraph clauses{whole.cardinalities, {}};
  for (const Factor& factor : whole.factors) {
    for (std::size_t entry = 0; entry < factor.log_weights.size(); ++entry)
      clauses.factors.emplace_back(factor.scope, std::vector<double>(16)).log_weights[entry] =
          factor.log_weights[entry];
  }
  EXPECT_TRUE(find_parity_core(clauses));
}

TEST(ParityCore, IsFoundInNegatedChecksAndInSumsOfChecks) {
  EXPECT_TRUE(find_parity_core(add_planted_checks({}, {80, 1200, 4, -0.3, 3}, 1)));
  FactorGraph sums = add_planted_checks({}, {100, 400, 6, 0}, 2);
  for (Factor& factor : sums.factors) {
    for (std::uint32_t entry = 0; entry < 64; ++entry)
      factor.log_weights[entry] = -0.25 * (std::popcount(entry % 32) % 2 + std::popcount(entry / 2) % 2);
  }
  EXPECT_TRUE(find_parity_core(sums));
}

TEST(ParityCore, IsAbsentFromFewChecksOnStronglyBiasedVariables) {
  FactorGraph graph = add_planted_checks({}, {200, 50, 3, std::log(4)}, 1);
  for (std::uint32_t variable = 0; variable < 200; ++variable) graph.factors.push_back({{variable}, {3, 0}});
  EXPECT_FALSE(find_parity_core(graph));
}

TEST(ParityCore, IsAbsentFromRandomTablesAndFromChecksWithoutRedundancy) {
  for (const std::uint32_t cardinality : {2, 3, 4}) {
    FactorGraph graph = add_planted_checks({}, {60, 180, 4, 0, cardinality}, cardinality);
    RandomSource random(cardinality, 1);
    for (Factor& factor : graph.factors) {
      for (double& log_weight : factor.log_weights) log_weight = std::log(-std::log(random.uniform()));
    }
    EXPECT_FALSE(find_parity_core(graph));
  }
  FactorGraph ring{std::vector(30, 2U), {}};
  for (std::uint32_t first = 0; first < 30; ++first)
    ring.factors.push_back({{first, (first + 1) % 30, (first + 2) % 30}, {3, 0, 0, 3, 0, 3, 3, 0}});
  EXPECT_FALSE(find_parity_core(ring));
}

TEST(ParityCore, IsAbsentFromWeakSmallAndOrdinaryModels) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    EXPECT_FALSE(find_parity_core(add_planted_checks({}, {40, 200, 5, 0.1}, seed)));
    EXPECT_FALSE(find_parity_core(add_planted_checks({}, {12, 60, 3, 2}, seed)));
    EXPECT_FALSE(find_parity_core(add_planted_checks({}, {40, 200, 2, 2}, seed)));
    EXPECT_FALSE(find_parity_core(make_random_graph(std::vector(40, 2U), 300, 0, seed)));
  }
}

TEST(ParityCore, FailsTheVerdictOfChainsThatMissThePlantedState) {
  const ModelPointer model = make_uai_model(add_planted_checks({}, {50, 250, 6, 0.4}, 1), {}, "checks");
  for (const char* const kernel : {"gibbs:scan=systematic", "parallel-tempering"}) {
    SampleOptions options = make_seeded_options();
    options.kernel = kernel;
    options.mcse = 0.05;
    const SampleResult result = sample(*model, options);
    EXPECT_FALSE(result.converged);
    EXPECT_THAT(result.warnings.at(0), HasSubstr("parity checks"));
  }
}

TEST(ParityCore, DoesNotFailChainsAtThePlantedState) {
  const ModelPointer model = make_uai_model(add_planted_checks({}, {40, 200, 5, 0.4}, 1), {}, "checks");
  const auto& sites = dynamic_cast<const SiteModel&>(*model);
  EXPECT_EQ(sites.count_unverifiable_variables(-0.1), 0);
  EXPECT_GT(sites.count_unverifiable_variables(-32), 0);
}

}  // namespace
}  // namespace manychain::test
