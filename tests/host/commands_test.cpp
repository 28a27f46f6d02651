// exact, optimize, simulate and claims, as a user calls them.
#include <nlohmann/json.hpp>

#include "tests/support/program.hpp"

namespace manychain::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

TEST_F(Program, AllClaimsHold) {
  const Outcome outcome = shell("manychain claims --seed 1 --format json");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const json claims = json::parse(outcome.out)["claims"];
  EXPECT_GT(claims.size(), 30);
  for (const json& claim : claims) EXPECT_EQ(claim["verdict"], "holds") << claim;
}

TEST_F(Program, ClaimsFailWithBrokenKernel) {
  const Outcome outcome =
      shell(R"(built=$(dirname "$program")/..; mkdir -p bin lib/manychain; cp "$program" bin
      cp "$built"/lib/libmanychain.so lib; ln -s "$built"/lib/manychain/*.so lib/manychain
      ln -sf "$built"/lib/manychain/broken-baseline.so lib/manychain/gaussian-baseline.so
      bin/manychain claims --simd baseline --seed 1)");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, HasSubstr("FAILS"));
  EXPECT_THAT(outcome.errors, HasSubstr("this fails: Metropolis-within-Gibbs keeps the target"));
}

TEST_F(Program, ExactMatchesSampleOnSimulatedGraphs) {
  for (const auto& [simulation, model] :
       {std::pair{"network --inspections seen.csv", "network input --inspections seen.csv"},
        {"uai --values 3 --shape star", "uai input"},
        {"uai --shape grid --vertices 12", "uai input"}}) {
    const Outcome solved = shell(fmt::format(
        "manychain simulate {} --seed 2 >input && manychain exact {} --format json", simulation, model));
    const Outcome sampled = shell(fmt::format("manychain sample {} --seed 1 --format json", model));
    ASSERT_EQ(solved.status + sampled.status, 0) << solved.errors << sampled.errors;
    const json expected = json::parse(solved.out)["quantities"];
    const json actual = json::parse(sampled.out)["quantities"];
    ASSERT_EQ(expected.size(), actual.size());
    for (std::size_t q = 0; q < expected.size(); ++q)
      EXPECT_NEAR(actual[q]["mean"], expected[q]["mean"], 4.5 * actual[q]["mcse"].get<double>() + 3e-4)
          << actual[q];
  }
}

TEST_F(Program, OptimizeRecoversSimulatedCoefficients) {
  const Outcome outcome = shell(
      "manychain simulate missing-covariates --rows 4000 --coefficients 2,-1,0.5 --seed 1 | "
      "manychain optimize missing-covariates - --format json");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const json quantities = json::parse(outcome.out)["quantities"];
  EXPECT_NEAR(quantities[0]["estimate"], 2, 0.15);
  EXPECT_NEAR(quantities[1]["estimate"], -1, 0.15);
  EXPECT_EQ(quantities[5]["name"], "pi[x3]");
}

TEST_F(Program, ZipScaleMoveReducesAutocorrelation) {
  const Outcome outcome = shell(
      "manychain simulate zip --rows 30 --columns 10 --seed 1 --truth truth.csv >counts.csv; "
      "grep -q 'pi.10.' truth.csv && manychain compare zip counts.csv --quantities sum-alpha "
      "--chains 512 --seed 1 --format json");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const json rows = json::parse(outcome.out)["rows"];
  EXPECT_LT(rows[0]["autocorrelation_time"], 1.5);
  EXPECT_EQ(rows[1]["finding"], "worse");
}

TEST_F(Program, UnsupportedModelErrorNamesAlternativeCommand) {
  for (const auto& [line, message] :
       {std::pair{"exact gaussian", "manychain sample"},
        {"optimize potts 2x2 --values 2 --coupling 1", "exact gives"},
        {"simulate missing-covariates >d.csv; manychain sample missing-covariates d.csv", "optimize finds"},
        {"simulate gaussian", "models that read data"},
        {"simulate zip --missing 0.1", "does not apply"},
        {"sample gaussian data.csv", "takes no input"},
        {"sample gaussian --dimension 3 --correlation -0.5", "above -0.5"},
        {"sample gaussian --kernel tempered-gibbs:scan=systematic", "no option 'scan'"}}) {
    const Outcome outcome = shell(std::string("manychain ") + line);
    EXPECT_EQ(outcome.status, 2) << line;
    EXPECT_THAT(outcome.errors, HasSubstr(message)) << line;
  }
}

}  // namespace
}  // namespace manychain::test
