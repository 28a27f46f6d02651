// Reading UAI files and their evidence.
#include "host/io/uai.hpp"

#include <fmt/format.h>

#include <cmath>

#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

const std::string two_variables = "MARKOV\n2\n2 3\n1\n2 1 0\n6\n1 2 3 4 5 6\n";

TEST(Uai, LastScopeVariableVariesFastest) {
  const FactorGraph graph = parse_uai(two_variables, "model.uai");
  EXPECT_DOUBLE_EQ(graph.log_density({1, 0}), std::log(2));
  EXPECT_DOUBLE_EQ(graph.log_density({0, 2}), std::log(5));
}

TEST(Uai, AcceptsAnyWhiteSpace) {
  RandomSource random(1, 0);
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const FactorGraph graph = make_random_graph({2, 1, 3, 4}, 5, 0.1, seed);
    std::string text = seed % 2 == 0 ? "MARKOV" : "BAYES";
    const auto add = [&](auto token) {
      text += fmt::format("{}{}", std::vector{" ", "\t", "\r\n", "\n\n "}[random.below(4)], token);
    };
    add(graph.cardinalities.size());
    std::ranges::for_each(graph.cardinalities, add);
    add(graph.factors.size());
    for (const Factor& factor : graph.factors) {
      add(factor.scope.size());
      std::ranges::for_each(factor.scope, add);
    }
    for (const Factor& factor : graph.factors) {
      add(factor.log_weights.size());
      for (const double log_weight : factor.log_weights) add(std::exp(log_weight));
    }
    const FactorGraph read = parse_uai(text, "model.uai");
    for (const Assignment& state : list_states(graph)) {
      const double weight = std::exp(graph.log_density(state));
      ASSERT_NEAR(std::exp(read.log_density(state)), weight, 1e-13 * weight);
    }
  }
}

// P(c | a, b) for a of 2 values, b of 3 and c of 2, with P(c = 0) = (1 + 3 a + b) / 10.
TEST(Uai, ReadsAllTableOrdersIdentically) {
  const std::string standard = "BAYES 3 2 3 2 1 3 0 1 2 12 .1 .9 .2 .8 .3 .7 .4 .6 .5 .5 .6 .4";
  const std::string pgmpy = "BAYES 3 2 3 2 1 3 1 0 2 12 .1 .2 .3 .4 .5 .6 .9 .8 .7 .6 .5 .4";
  const std::string pyagrum = "BAYES 3 2 3 2 1 3 0 1 2 # c\n12 .1 .9 .4 .6 .2 .8 .5 .5 .3 .7 .6 .4";
  const std::string pyagrum_markov =
      "MARKOV 3 # nbr Nodes\n2 3 2 1 3 1 0 2 12 # {0, 1, 2}\n.1 .4 .2 .5 .3 .6 .9 .6 .8 .5 .7 .4";
  for (const FactorGraph& graph :
       {parse_uai(standard, "model.uai"), parse_uai(pgmpy, "model.uai", {TableOrder::pgmpy}),
        parse_uai("MARKOV" + standard.substr(5), "model.uai", {TableOrder::pgmpy}),
        parse_uai("# a comment\r" + standard, "model.uai", {TableOrder::standard}),
        parse_uai(pyagrum, "model.uai", {TableOrder::pyagrum}),
        parse_uai(pyagrum_markov, "model.uai", {TableOrder::pyagrum})}) {
    for (const Assignment& state : list_states(graph)) {
      const double probability = (1 + 3 * state[0] + state[1]) / 10.0;
      EXPECT_NEAR(std::exp(graph.log_density(state)), state[2] == 0 ? probability : 1 - probability, 1e-15);
    }
  }
  EXPECT_THAT(get_input_error([&] { parse_uai(pgmpy, "model.uai"); }), HasSubstr("table_order = pgmpy"));
  for (const std::string& text : {pyagrum, pyagrum_markov})
    EXPECT_THAT(get_input_error([&] { parse_uai(text, "model.uai"); }), HasSubstr("table_order = pyagrum"));
  EXPECT_DOUBLE_EQ(parse_uai(pgmpy, "model.uai", {TableOrder::standard}).log_density({0, 0, 1}),
                   std::log(0.2));
}

TEST(Uai, AcceptsUnambiguousFileWithoutOrder) {
  for (const char* text :
       {"BAYES 2 2 2 1 2 0 1 # one parent\n4 .9 .1 .4 .6", "BAYES 2 2 2 1 2 0 1 4 .9 .1 .1 .9",
        "BAYES 2 2 2 1 2 0 1 4 .9 .1 .4 0", "MARKOV 2 2 2 1 2 0 1 4 .9 .1 .1 .9 # symmetric"})
    EXPECT_DOUBLE_EQ(parse_uai(text, "model.uai").log_density({0, 1}), std::log(0.1)) << text;
}

TEST(Uai, ReadsLgFilesAsNaturalLogarithms) {
  const std::string text = "MARKOV 1 3 1 1 0 3 -1.5 3 -inf";
  EXPECT_THAT(parse_uai(text, "model.LG").factors[0].log_weights, testing::ElementsAre(-1.5, 3, std::log(0)));
  EXPECT_EQ(parse_uai(text, "model.uai", {.table_scale = TableScale::log}).log_density({1}), 3);
  EXPECT_THAT(get_input_error([&] { parse_uai(text, "model.uai"); }), HasSubstr("table_scale = log"));
  EXPECT_THAT(get_input_error([] { parse_uai("MARKOV 1 1 1 1 0 1 inf", "model.lg"); }),
              HasSubstr("not 'inf'"));
  EXPECT_EQ(
      parse_uai("MARKOV 1 1 1 1 0 1 1", "model.LG", {.table_scale = TableScale::linear}).log_density({0}), 0);
}

TEST(Uai, ConditioningPreservesDensity) {
  const FactorGraph graph = make_random_graph({2, 1, 3, 4, 2}, 9, 0, 1);
  const FreeGraph free = condition(graph, {{2, 1}});
  for (const Assignment& state : list_states(free.graph)) {
    EXPECT_DOUBLE_EQ(free.graph.log_density(state), graph.log_density({state[0], 0, 1, state[1], state[2]}));
  }
}

TEST(Uai, AcceptsSampleCountBeforeEvidence) {
  const FactorGraph graph = parse_uai(two_variables, "model.uai");
  EXPECT_EQ(parse_evidence("1 1 2", "e", graph), (Evidence{{1, 2}}));
  EXPECT_EQ(parse_evidence("1\n1 1 2\n", "e", graph), (Evidence{{1, 2}}));
  EXPECT_EQ(parse_evidence("0", "e", graph), Evidence());
  EXPECT_EQ(parse_evidence("1 0", "e", graph), Evidence());
}

TEST(Uai, RejectsInvalidModelsWithCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"x,y\n1,2", "starts with MARKOV or BAYES"},
      {"MARKOV 4000000000 2 2", "the file ends too soon"},
      {"MARKOV 1 0 0", "a cardinality must be a whole number from 1"},
      {"MARKOV 1 2\n1\n1 1\n2 1 1",
       "line 3, column 3: a variable of a scope must be a whole number from 0 to 0"},
      {"MARKOV 1 2 1 2 0 0 4 1 1 1 1", "variable 0 is twice in one scope"},
      {"MARKOV 1 2 1 1 0 3 1 1 1", "table 0 has 3 entries, but its scope has 2 states"},
      {"MARKOV 1 2 1 1 0 2 0.5", "ends where a table entry should be"},
      {"MARKOV 1 2 1 1 0 2 1 -1", "not negative, not '-1'"},
      {"MARKOV 1 2 1 1 0 2 1 nan", "not negative, not 'nan'"},
      {"MARKOV 1 2 1 1 0 2 1 1 1", "'1' follows the last table"}};
  for (const auto& bad : cases)
    EXPECT_THAT(get_input_error([&] { parse_uai(bad.first, "model.uai"); }), HasSubstr(bad.second));
}

TEST(Uai, RejectsInvalidEvidenceWithCause) {
  const FactorGraph graph = parse_uai(two_variables, "model.uai");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1 2 0", "an observed variable must be a whole number from 0 to 1"},
      {"1 0 2", "the value of variable 0 must be a whole number from 0 to 1"},
      {"2 0 0 0 1", "observed with two values"},
      {"2 0 0 1", "the last pair is incomplete"},
      {"1 0 0 1 1", "more than the 1 observations"}};
  for (const auto& bad : cases)
    EXPECT_THAT(get_input_error([&] { parse_evidence(bad.first, "e", graph); }), HasSubstr(bad.second));
}

}  // namespace
}  // namespace manychain::test
