// The search for feasible starting states.
#include "host/inference/feasible_states.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

TEST(FeasibleStates, MatchesEnumeratedSupport) {
  RandomSource random(1, 0);
  int infeasible_count = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const FactorGraph graph = make_random_graph({2, 3, 2, 3, 2}, 9, 0.25, seed);
    std::set<Assignment> expected;
    for (const Assignment& state : list_states(graph)) {
      if (std::isfinite(graph.log_density(state))) expected.insert(state);
    }
    FeasibleStates search(graph);
    std::set<Assignment> actual;
    for (int draw = 0; draw < 1500; ++draw) {
      if (const auto state = search.draw(random, [] {})) actual.insert(*state);
    }
    ASSERT_EQ(actual, expected) << seed;
    infeasible_count += expected.empty() ? 1 : 0;
  }
  EXPECT_GT(infeasible_count, 10);
  EXPECT_LT(infeasible_count, 140);
}

// Each factor alone is satisfiable, so only backtracking can prove infeasibility.
TEST(FeasibleStates, ProvesPigeonholeInstanceInfeasible) {
  FactorGraph graph{std::vector<std::uint32_t>(6, 5), {}};
  std::vector<double> different(25);
  for (std::size_t value = 0; value < 5; ++value) different[6 * value] = std::log(0.0);
  for (std::uint32_t a = 0; a < 6; ++a) {
    for (std::uint32_t b = 0; b < a; ++b) graph.factors.push_back({{a, b}, different});
  }
  RandomSource random(1, 0);
  EXPECT_FALSE(FeasibleStates(graph).draw(random, [] {}));
}

}  // namespace
}  // namespace manychain::test
