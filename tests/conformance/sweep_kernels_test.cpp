// The discrete samplers whose step may change every site.
#include "host/runtime/discovery.hpp"
#include "tests/support/discrete_cases.hpp"
#include "tests/support/sampler_checks.hpp"

namespace manychain::test {
namespace {

// Zeros exclude a value of site 0, and tie the other sites together.
FactorGraph make_constrained_graph(std::uint64_t seed) {
  FactorGraph graph = make_random_graph({3, 2, 4, 2, 3}, 9, 0, seed);
  graph.factors.push_back({{0}, {0, -infinity, 0}});
  graph.factors.push_back({{1, 3}, {0, -infinity, -infinity, 0}});
  return graph;
}

TEST_P(Conformance, ExactSamplerDrawsFromTargetInOneStep) {
  for (const Case& model : {make_graph_case(make_random_forest({3, 2, 7, 4, 2}, 0.1, 2)),
                            make_graph_case(make_random_graph(std::vector(7, 2U), 14, 0.05, 1)),
                            make_graph_case(make_constrained_graph(1)), make_potts_case({2, 3, 3, 0.7})}) {
    ChainBatch chains = start(*model.model, {"exact", scale_chain_count(32003)});
    chains.launch(1);
    expect_state_frequencies(model, chains, probabilities(model.graph));
  }
}

TEST_P(Conformance, SweepSamplersMatchDistributionByEnumeration) {
  FactorGraph with_pruned_value = make_coupled_graph(4, 3, 3);
  with_pruned_value.factors.push_back({{2}, {0, -infinity, 0}});
  const std::vector<std::pair<Case, std::string>> cases{
      {make_graph_case(make_constrained_graph(2)), "blocked-gibbs:max-table=12"},
      {make_graph_case(make_coupled_graph(7, 2, 1)), "blocked-gibbs:max-table=4"},
      {make_potts_case({2, 3, 3, -0.7}), "blocked-gibbs:max-table=9"},
      {make_graph_case(make_coupled_graph(6, 2, 2)), "swendsen-wang"},
      {make_graph_case(with_pruned_value), "swendsen-wang"},
      {make_potts_case({2, 3, 3, 0.7}), "swendsen-wang"},
      {make_potts_case({3, 3, 2, -0.5}), "swendsen-wang"},
      {make_graph_case(make_constrained_graph(3)), "parallel-tempering"},
      {make_graph_case(make_random_graph({2, 5, 3}, 5, 0, 1)), "parallel-tempering:inner=metropolis"},
      {make_graph_case(make_constrained_graph(4)), "parallel-tempering:inner=blocked-gibbs:max-table=12"},
      {make_graph_case(with_pruned_value), "parallel-tempering:inner=swendsen-wang"},
      {make_graph_case(make_constrained_graph(6)), "parallel-tempering:inner=tempered-gibbs"},
      {make_potts_case({2, 3, 3, 0.9}), "parallel-tempering:inner=metropolis"}};
  // An emulated warp is slow at every barrier, and the other tests compare its path with these backends'.
  if (GetParam().name == "emulated") GTEST_SKIP();
  // Without a fused multiply-add instruction, the baseline backend is slow in double.
  const std::uint32_t chain_count = GetParam().name == "baseline" && is_double_precision() ? 1003 : 8003;
  for (const auto& [model, sampler] : cases) {
    SCOPED_TRACE(sampler);
    ChainBatch chains = start(*model.model, {sampler, chain_count});
    chains.launch(200);
    expect_state_frequencies(model, chains, probabilities(model.graph));
  }
}

// The larger models have several strips of clusters, and sites of each bit width.
TEST_P(Conformance, SweepsFollowTheBaselinePathAndMeasureTheirState) {
  const Case potts = make_potts_case({13, 11, 3, 1.0});
  const Case glass = make_graph_case(make_coupled_graph(150, 2, 4));
  const Case constrained = make_graph_case(make_constrained_graph(5));
  const std::vector<std::pair<Case, std::string>> cases{{potts, "swendsen-wang"},
                                                        {make_potts_case({17, 16, 2, 0.9}), "swendsen-wang"},
                                                        {make_potts_case({3, 4, 40, 2}), "swendsen-wang"},
                                                        {glass, "swendsen-wang"},
                                                        {potts, "blocked-gibbs:max-table=27"},
                                                        {constrained, "blocked-gibbs:max-table=12"},
                                                        {constrained, "exact"}};
  for (const auto& [model, sampler] : cases) {
    SCOPED_TRACE(sampler);
    const auto run_steps = [&](const Device& backend) {
      ChainBatch chains = start_chains(*model.model, {sampler, 32}, backend, GetParam().precision);
      chains.launch(2);
      return model.states(chains);
    };
    const std::vector<Start> expected = run_steps(open_cpu("baseline", 1));
    const std::vector<Start> actual = run_steps(device());
    int match_count = 0;
    for (std::size_t chain = 0; chain < actual.size(); ++chain) {
      const Assignment values = model.unpack_values(actual[chain]);
      match_count += values == model.unpack_values(expected[chain]) ? 1 : 0;
      const std::vector<double> measures =
          dynamic_cast<const SiteModel&>(*model.model).compute_measures(values);
      for (std::size_t i = 0; i < measures.size(); ++i) {
        const double tolerance = sampler == "exact" ? 1e-12 : 20 * epsilon() * (1 + std::abs(measures[i]));
        EXPECT_NEAR(actual[chain][model.layout.get_word_count() + i], measures[i], tolerance);
      }
    }
    EXPECT_GE(match_count, 31);  // rounding may flip a draw
  }
}

TEST_P(Conformance, SweepsAndLaddersAreRepeatable) {
  const Case graph = make_graph_case(make_coupled_graph(5, 3, 1));
  for (const char* const sampler :
       {"blocked-gibbs:max-table=9", "swendsen-wang", "parallel-tempering:levels=3",
        "parallel-tempering:levels=3:inner=swendsen-wang",
        "parallel-tempering:levels=3:inner=tempered-gibbs"}) {
    SCOPED_TRACE(sampler);
    expect_repeatable(*graph.model, sampler, device(), GetParam().precision);
  }
  expect_repeatable(*make_gaussian({3, 0.5}), "parallel-tempering:levels=3:step-size=0.5:leapfrog=2",
                    device(), GetParam().precision);
}

}  // namespace
}  // namespace manychain::test
