// Runs from the user's starting values: where the chains start, the errors, and the control run.
#include <fstream>

#include "host/models/continuous_model.hpp"
#include "host/models/initial_points.hpp"
#include "host/models/uai_model.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/own_example.hpp"
#include "tests/support/program.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

SampleOptions make_init_options(const std::string& json, const std::string& kernel) {
  SampleOptions options = make_seeded_options();
  options.init = read_init({json, "init.json"});
  options.kernel = kernel;
  return options;
}

// Returns the quantities of each chain after one step.
std::vector<double> take_first_step(const Model& model, SampleOptions options, std::uint32_t chain_count) {
  options.chains = chain_count;
  options.warmup = 0;
  options.steps = 1;
  options.draws.emplace();
  const SampleResult result = sample(model, options);
  std::vector<double> values(result.draws->rows() * result.quantities.size());
  result.draws->read(0, result.draws->rows(), values.data(), nullptr);
  return values;
}

std::string get_init_error(const Model& model, const std::string& json) {
  return get_input_error([&] { convert_initial_points(model, read_init({json, "init.json"})); });
}

std::string make_constrained_init(const std::string& rising = "[0.5, 1, 4]",
                                  const std::string& shares = "[0.2, 0.7, 0.1]") {
  return fmt::format(
      R"({{"free": -3, "above": 2.5, "below": [-2, -7], "within": 4.5, "rising": {}, "shares": {}}})", rising,
      shares);
}

TEST(Init, ContinuousChainsStartAtGivenValuesInOrder) {
  const ModelPointer probit = make_model_from_csv("a,y\n1,1\n2,0\n4,1\n7,1\n");
  const std::vector<double> expected{5, -3, 5, -3, 0.5, 2, 0.5, 2};
  const std::string short_step = "metropolis:step-size=1e-9";
  EXPECT_THAT(
      take_first_step(
          *probit,
          make_init_options(R"([{"Intercept": 5, "a": -3}, {"a": 2, "Intercept": [0.5]}])", short_step), 4),
      testing::Pointwise(testing::DoubleNear(1e-4), expected));
  for (const std::string& kernel :
       {short_step, std::string("metropolis-within-gibbs:metropolis=2:step-size=1e-6")}) {
    EXPECT_THAT(
        take_first_step(*make_gaussian({2, 0.9}),
                        make_init_options(R"([{"x": [5, -3]}, {"x[1]": 0.5, "x[2]": 2}])", kernel), 4),
        testing::Pointwise(testing::DoubleNear(1e-4), expected));
  }
}

// At this coupling, no site leaves a uniform state.
TEST(Init, DiscreteChainsStartAtGivenValuesUnderEveryScan) {
  for (const char* kernel : {"gibbs", "gibbs:scan=random-order", "gibbs:scan=checkerboard"}) {
    SampleOptions options =
        make_init_options(R"([{"x": [0,0,0,0,0,0,0,0,0]}, {"x": [2,2,2,2,2,2,2,2,2]}])", kernel);
    options.quantities = {"count-of-1s", "equal-neighbours"};
    EXPECT_THAT(take_first_step(*make_potts({3, 3, 3, 10}), options, 2), testing::ElementsAre(9, 18, 0, 18));
  }
}

TEST(Init, InverseConstraintsReproduceGivenValues) {
  const ModelPointer model = make_every_constraint_model();
  const std::vector<double> point =
      convert_initial_points(*model, read_init({make_constrained_init(), "init"})).at(0);
  const Monitor monitor;
  const Evaluations evaluations =
      dynamic_cast<const ContinuousModel&>(*model).make_evaluator(monitor).evaluate(
          Eigen::RowVectorXd::Map(point.data(), std::ssize(point)));
  const std::vector<double> expected{-3, 2.5, -2, -7, 4.5, 0.5, 1, 4, 0.2, 0.7, 0.1};
  EXPECT_THAT(std::span(evaluations.quantities.data(), expected.size()),
              testing::Pointwise(testing::DoubleNear(1e-12), expected));
}

TEST(Init, ErrorsNameInvalidValue) {
  const ModelPointer gaussian = make_gaussian({});
  const ModelPointer constrained = make_every_constraint_model();
  const ModelPointer zip = read_zip({"a,b\n1,0\n", "counts"});
  const ModelPointer graph =
      read_uai({"MARKOV 3 2 3 2 1 2 1 2 6 0 1 1 1 1 1", "graph"}, Source("1 0 1", "evidence"));
  const std::vector<std::tuple<ModelPointer, std::string, std::string>> cases{
      {gaussian, R"({"xx": [1, 2]})", "no parameter 'xx'; did you mean 'x'?"},
      {gaussian, R"([{"x": [1, 2]}, {"x[1]": 1}])", "init, start 2: a value is missing for 'x[2]'"},
      {gaussian, R"({"x": [1, 2, 3]})", "'x' has size 3, but the model expects a list of 2"},
      {gaussian, R"({"x": [1, 2], "x[1]": 3})", "'x[1]' is given twice"},
      {gaussian, R"([{"x": [1, 2], "x": [1, 2]}])", "'x' is given twice"},
      {gaussian, R"({"x": [1, NaN]})", "'x[2]' is nan, but must be finite"},
      {gaussian, R"({"x": [1, "two"]})", "as entry 2"},
      {gaussian, R"({"x": [1, 1e200]})", "log density or its gradient is not finite"},
      {gaussian, "[]", "lists no starting values"},
      {gaussian, "[1, 2]", "start 1 must hold one object"},
      {constrained, make_constrained_init("[0.5, 3, 2]"), "'rising[3]' is 2, but must be above 3"},
      {constrained, make_constrained_init("[0, 1, 2]"), "'rising[1]' is 0, but must be above 0"},
      {constrained, make_constrained_init("[1, 2, 3]", "[0.5, 0.5, 0.5]"), "'shares' sums to 1.5"},
      {constrained, R"({"gap": 1})", "no parameter 'gap'"},
      {zip, R"({"alpha": 1, "beta": [1, 2], "pi": [0.5, 1]})",
       "'pi[2]' is 1, but must be above 0 and below 1"},
      {graph, R"({"x": [0, 1, 1]})", "'x[0]' is 0, but must be its observed or only value, 1"},
      {graph, R"({"x": [1, 3, 1]})", "'x[1]' is 3, but must be an integer from 0 to 2"},
      {graph, R"({"x": [1, 0, 0]})", "has probability zero"}};
  for (const auto& [model, json, message] : cases)
    EXPECT_THAT(get_init_error(*model, json), HasSubstr(message));

  SampleOptions options = make_init_options(R"([{"x": [1, 2]}, {"x": [1, 2]}, {"x": [1, 2]}])", "hmc");
  options.chains = 2;
  EXPECT_THAT(get_input_error([&] { sample(*gaussian, options); }), HasSubstr("init has 3 starts"));
}

TEST(Init, FarStartsConvergeWithAutomaticWarmup) {
  const ModelPointer zip = read_zip({"a,b\n1,0\n3,2\n", "counts"});
  const ModelPointer forest = read_uai({"MARKOV 2 2 3 1 2 0 1 6 1 2 3 4 5 6", "forest"});
  for (const auto& [model, json, kernel] :
       {std::tuple{make_gaussian({2, 0.5}), R"({"x": [30, -30]})", "metropolis"},
        {zip, R"({"alpha": [50, 50], "beta": [9, 9], "pi": [0.9, 0.9]})", "gibbs"},
        {forest, R"({"x": [0, 0]})", "exact"},
        {forest, R"({"x": [0, 0]})", "tempered-gibbs"}}) {
    const SampleResult actual = sample(*model, make_init_options(json, kernel));
    const QuantitySummary expected = sample(*model, make_seeded_options(2)).quantities[0];
    EXPECT_TRUE(actual.converged) << testing::PrintToString(actual.warnings);
    EXPECT_NEAR(actual.quantities[0].mean, expected.mean,
                4 * std::hypot(actual.quantities[0].mcse, expected.mcse));
  }
}

// Two tightly coupled variables, and a free one that keeps the chains moving.
TEST(Init, StartInOneOfTwoModesFailsControlRun) {
  const ModelPointer model = read_uai({"MARKOV 3 2 2 2 1 2 0 1 4 1 1e-30 1e-30 1", "two modes"});
  SampleOptions options = make_init_options(R"({"x": [0, 0, 0]})", "gibbs");
  options.time_limit = 1;
  const SampleResult sampled = sample(*model, options);
  CompareOptions comparison = make_compare_options({"gibbs", "metropolis"}, {1}, 100);
  comparison.init = options.init;
  comparison.time_limit = 2;
  comparison.chains = 256;
  for (const Result& result : {Result(sampled), Result(compare(*model, comparison))}) {
    EXPECT_FALSE(result.converged);
    EXPECT_THAT(result.warnings, testing::ElementsAre(HasSubstr("control run")));
  }
}

// The same modes, crossed about once in 20,000 steps: the control run mixes, and the short run sees no
// crossing.
TEST(Init, ShortRunInOneModeDiffersFromControlRun) {
  SampleOptions options = make_init_options(R"({"x": [0, 0, 0]})", "gibbs");
  options.chains = 64;
  options.warmup = 20;
  options.steps = 100;
  const SampleResult result =
      sample(*read_uai({"MARKOV 3 2 2 2 1 2 0 1 4 1 1e-4 1e-4 1", "two modes"}), options);
  EXPECT_FALSE(result.converged);
  EXPECT_THAT(result.warnings, testing::ElementsAre(HasSubstr("differ from a control run")));
}

TEST_F(Program, InitInvertsBoundsThatDependOnParameters) {
  std::ofstream(path("model.hpp")) << R"(#include <manychain/own_model.hpp>
using namespace manychain::own;
template <class Model>
MANYCHAIN_FUNCTION void log_density(Model& m) {
  const auto a = m.parameter("a", between(0, 1));
  m.parameter("b", between(a, 3 * a));
})";
  const std::string command =
      "' | manychain sample model.hpp --init - --kernel metropolis:step-size=1e-9 --warmup 0 --steps 1 "
      "--format csv";
  EXPECT_THAT(shell(R"(echo '{"a": 0.25, "b": 0.8})" + command).errors,
              HasSubstr("--init: 'b' is 0.8, but must be above 0.25 and below 0.75"));
  EXPECT_THAT(shell(R"(echo '{"a": 0.25, "b": 0.7123456})" + command).out, HasSubstr("\"b\",0.712345"));
}

TEST_F(Program, CheckpointRequiresSameInit) {
  const std::string command = "manychain sample gaussian --seed 1 --format csv --checkpoint saved ";
  const Outcome first =
      shell(R"(echo '{"x": [1, 2]}' >a.json; echo '{"x": [1, 3]}' >b.json; )" + command + "--init a.json");
  ASSERT_EQ(first.status, 0) << first.errors;
  EXPECT_EQ(shell(command + "--init a.json").out, first.out);
  for (const char* arguments : {"--init b.json", ""})
    EXPECT_THAT(shell(command + arguments).errors, HasSubstr("is from a run with different --init"));
  EXPECT_THAT(shell(command + "--init a.json --report a.json").errors, HasSubstr("is an input"));
}

}  // namespace
}  // namespace manychain::test
