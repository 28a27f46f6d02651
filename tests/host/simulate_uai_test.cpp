// The graphs and tables that `simulate uai` writes.
#include <cmath>
#include <set>
#include <sstream>
#include <vector>

#include "tests/support/program.hpp"

namespace manychain::test {
namespace {

struct SimulatedFactor {
  std::vector<int> scope;
  std::vector<double> weights;
};

// An independent parser, since the library's reader rescales and merges tables.
std::vector<SimulatedFactor> parse_simulated_factors(const std::string& text) {
  std::istringstream input(text);
  std::string line;
  for (int index = 0; index < 3; ++index) std::getline(input, line);
  const auto read_count = [&input] {
    std::size_t count = 0;
    input >> count;
    return count;
  };
  std::vector<SimulatedFactor> factors(read_count());
  for (SimulatedFactor& factor : factors) {
    factor.scope.resize(read_count());
    for (int& vertex : factor.scope) input >> vertex;
  }
  for (SimulatedFactor& factor : factors) {
    factor.weights.resize(read_count());
    for (double& weight : factor.weights) input >> weight;
  }
  EXPECT_FALSE(input.fail()) << text;
  return factors;
}

TEST_F(Program, SimulatedTorusJoinsPeriodicNeighbours) {
  for (const int side : {3, 4, 7}) {
    std::multiset<std::set<int>> expected;
    for (int row = 0; row < side; ++row) {
      for (int column = 0; column < side; ++column) {
        expected.insert(std::set{row * side + column, row * side + (column + 1) % side});
        expected.insert(std::set{row * side + column, (row + 1) % side * side + column});
      }
    }
    const Outcome outcome =
        shell(fmt::format("manychain simulate uai --shape torus --vertices {} --seed 1", side * side));
    std::multiset<std::set<int>> actual;
    for (const SimulatedFactor& factor : parse_simulated_factors(outcome.out)) {
      if (factor.scope.size() == 2) actual.emplace(factor.scope.begin(), factor.scope.end());
    }
    EXPECT_EQ(actual, expected) << "side " << side;
  }
}

TEST_F(Program, SimulatedSpinGlassHasSymmetricTablesWithRequestedSds) {
  constexpr int vertex_count = 900, edge_count = 2 * vertex_count;
  const std::string command =
      "manychain simulate uai --shape torus --vertices 900 --values 3 --spin-glass 2.5 --seed 1";
  const auto factors = parse_simulated_factors(shell(command).out);
  const auto factors_with_field = parse_simulated_factors(shell(command + " --random-field 0.3").out);
  ASSERT_EQ(factors.size(), vertex_count + edge_count);
  ASSERT_EQ(factors_with_field.size(), factors.size());

  double field_square_sum = 0;
  for (int index = 0; index < vertex_count; ++index) {
    ASSERT_THAT(factors[index].weights, testing::ElementsAre(1, 1, 1));
    for (const double weight : factors_with_field[index].weights)
      field_square_sum += std::pow(std::log(weight), 2);
  }
  double coupling_sum = 0, coupling_square_sum = 0;
  for (int index = vertex_count; index < vertex_count + edge_count; ++index) {
    const std::vector<double>& weights = factors[index].weights;
    const double equal = weights.at(0), unequal = weights.at(1);
    ASSERT_EQ(weights,
              (std::vector{equal, unequal, unequal, unequal, equal, unequal, unequal, unequal, equal}));
    ASSERT_NEAR(equal * unequal, 1, 1e-15);
    ASSERT_EQ(factors_with_field[index].weights, weights);
    coupling_sum += std::log(equal);
    coupling_square_sum += std::pow(std::log(equal), 2);
  }
  // Each tolerance is 4 standard errors.
  EXPECT_NEAR(coupling_sum / edge_count, 0, 4 * 2.5 / std::sqrt(edge_count));
  EXPECT_NEAR(std::sqrt(coupling_square_sum / edge_count), 2.5, 4 * 2.5 / std::sqrt(2 * edge_count));
  EXPECT_NEAR(std::sqrt(field_square_sum / (3 * vertex_count)), 0.3, 4 * 0.3 / std::sqrt(6 * vertex_count));
}

TEST_F(Program, SimulateRejectsInvalidTorusAndSds) {
  for (const auto& [arguments, message] :
       {std::pair{"uai --shape torus --vertices 12",
                  "--vertices must be a square number of at least 9 for a torus, not 12"},
        {"uai --shape torus --vertices 4", "at least 9 for a torus, not 4"},
        {"uai --spin-glass 21", "--spin-glass must be from 0 to 20, not 21"},
        {"uai --random-field=-1", "--random-field must be from 0 to 20, not -1"},
        {"network --shape torus --vertices 9 --inspections seen.csv", "not on a grid or a torus"},
        {"network --spin-glass 1", "--spin-glass does not apply to the network model"}}) {
    const Outcome outcome = shell(fmt::format("manychain simulate {} --seed 1", arguments));
    EXPECT_NE(outcome.status, 0) << arguments;
    EXPECT_THAT(outcome.errors, testing::HasSubstr(message));
    EXPECT_EQ(outcome.out, "") << arguments;
  }
}

}  // namespace
}  // namespace manychain::test
