// The program as a user calls it: its output, messages and exit status.
#include "tests/support/program.hpp"

#include <nlohmann/json.hpp>

namespace manychain::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

TEST_F(Program, SampleRecoversSimulatedCoefficients) {
  for (const char* model : {"probit", "logit"}) {
    const Outcome outcome =
        shell(fmt::format("manychain simulate {0} --rows 4000 --coefficients -0.5,1,0 --seed 3 | "
                          "manychain sample {0} - --seed 1 --format json",
                          model));
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    const json quantities = json::parse(outcome.out)["quantities"];
    const std::vector<double> truth{-0.5, 1, 0};
    for (std::size_t j = 0; j < truth.size(); ++j) {
      EXPECT_NEAR(quantities[j]["mean"].get<double>(), truth[j], 4 * quantities[j]["sd"].get<double>());
    }
  }
}

TEST_F(Program, JsonEchoesOptionsAndUsesNullForMissingValues) {
  const Outcome outcome = shell(
      "echo MARKOV 2 2 3 1 2 0 1 6 1 2 3 4 5 6 >m.uai; echo 1 0 1 >m.evid; manychain compare uai m.uai "
      "--evidence m.evid --kernels gibbs:scan=random,barker --thin 1,010 --quantities 'sum,x[0]=1' "
      "--chains 1e3 --steps 200 --seed 18446744073709551615 --format json");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const json result = json::parse(outcome.out);
  EXPECT_EQ(result["format"], 1);
  EXPECT_EQ(result["run"]["chains"], 1000);
  EXPECT_EQ(result["run"]["seed"], 18446744073709551615U);
  ASSERT_EQ(result["rows"].size(), 8);
  EXPECT_EQ(result["rows"][1]["kernel"], "gibbs:scan=random");
  EXPECT_EQ(result["rows"][1]["thin"], 10);
  EXPECT_EQ(result["rows"][4]["mean"], 1);
  EXPECT_TRUE(result["rows"][4]["ratio"].is_null());
}

TEST_F(Program, PrintedSeedReproducesRun) {
  const std::string command = "manychain sample potts 3x3 --values 3 --coupling 0.4 --format json";
  const json first = json::parse(shell(command).out);
  const json again = json::parse(shell(command + " --seed " + first["run"]["seed"].dump()).out);
  EXPECT_EQ(first["quantities"], again["quantities"]);
}

TEST_F(Program, TableShowsModelFactsAndEscapesControlCharacters) {
  const Outcome outcome =
      shell(R"(printf 'a\033[2J,y\n1,Yes\n2,No\n3,Yes\n' | manychain sample probit - --prior-sd 2 --seed 1)");
  EXPECT_EQ(outcome.status, 0);
  for (const char* text :
       {"3, from standard input", "Yes is success (n = 2)", "normal with sd 2", "a?[2J", "Converged"}) {
    EXPECT_THAT(outcome.out, HasSubstr(text));
  }
}

TEST_F(Program, DemoPrintsBothTables) {
  const Outcome outcome = shell("manychain demo --seed 1");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              testing::AllOf(HasSubstr("metropolised-gibbs"), HasSubstr("Thinning"), HasSubstr("hmc")));
  EXPECT_EQ(outcome.errors, "");
}

TEST_F(Program, UntrustedRunPrintsResultAndExitsWith3) {
  const Outcome outcome = shell(
      "manychain sample potts 8x8 --values 2 --coupling 3 --kernel gibbs --time-limit 0.2 --format json");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(json::parse(outcome.out)["converged"], false);
  EXPECT_THAT(outcome.errors,
              testing::AllOf(HasSubstr("warning: not converged"), HasSubstr("several modes")));
}

// A shell also reports 130 for a process that SIGINT kills, so the status alone proves nothing.
TEST_F(Program, StopSignalPrintsPartialResultAndExitsWith130) {
  for (const char* signal : {"INT", "TERM", "USR1", "USR2"}) {
    const Outcome outcome = shell(fmt::format(
        "rm -f saved; \"$program\" sample potts 3x3 --values 2 --coupling 0.1 --warmup 0 --steps 1e9 "
        "--time-limit 60 --device cpu --format json --checkpoint saved --checkpoint-every 0 & "
        "until [ -e saved ] || ! kill -0 $!; do sleep 0.01; done; kill -{} $!; wait $!",
        signal));
    EXPECT_EQ(outcome.status, 130) << signal;
    EXPECT_THAT(outcome.errors, HasSubstr("interrupted in sampling")) << signal;
    EXPECT_EQ(json::parse(outcome.out)["partial"], true) << signal;
  }
}

TEST_F(Program, FullDiskExitsWith1) { EXPECT_EQ(shell("manychain simulate probit >/dev/full").status, 1); }

TEST_F(Program, MissingGpuFailsWithoutCpuFallback) {
  const Outcome outcome = shell("export CUDA_VISIBLE_DEVICES=; manychain demo --device gpu");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.errors, HasSubstr("no GPU can be used"));
}

TEST_F(Program, SmallJobDoesNotLoadCuda) {
  const Outcome outcome =
      shell("export LD_DEBUG=files; manychain sample potts 3x3 --values 2 --coupling 0.1");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.errors,
              testing::AllOf(HasSubstr("manychain/potts-"), testing::Not(HasSubstr("-cuda.so"))));
}

TEST_F(Program, PriorCovarianceIsMatchedByName) {
  const Outcome outcome =
      shell(R"(printf 'b,a\n4,-1.8\n-1.8,1\n' >prior.csv; printf 'y,a,b\n1,0,0\n' | )"
            "manychain sample probit - --no-intercept --prior-covariance prior.csv --seed 1 --format json");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_NEAR(json::parse(outcome.out)["quantities"][0]["sd"].get<double>(), 1, 0.04);
  EXPECT_NEAR(json::parse(outcome.out)["quantities"][1]["sd"].get<double>(), 2, 0.08);
}

TEST_F(Program, ReportCommandReproducesResult) {
  const Outcome outcome = shell(
      R"(manychain simulate probit 2>/dev/null >"it's \$d.csv" && )"
      R"(manychain sample probit "it's \$d.csv" --format csv --report r.html >first && )"
      R"sh(eval "$(sed -n "s/.*id=\"command\">\([^<]*\)<.*/\1/p" r.html | sed "s/&#39;/'/g")" >second && )sh"
      "cmp first second && ls && head -n 1 first");
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("name,mean,sd,mcse"), testing::Not(HasSubstr(".part"))));
}

TEST_F(Program, ReportNeverOverwritesInputAndSurvivesFailedRun) {
  const Outcome outcome = shell(
      "echo y >d.csv; echo 1 >>d.csv; ln -s d.csv link; echo old >r.html; manychain sample probit d.csv "
      "--report link; manychain sample probit d.csv --response z --report r.html; cat d.csv r.html");
  EXPECT_THAT(outcome.errors, HasSubstr("link is an input"));
  EXPECT_EQ(outcome.out, "y\n1\nold\n");
}

TEST_F(Program, MessagesSpellOptionsAsFlagsAndKeepUserText) {
  const Outcome outcome = shell(R"(printf 'drop_missing,y\nNA,1\n2,0\n' | manychain optimize probit -)");
  EXPECT_THAT(outcome.errors, testing::ContainsRegex("'drop_missing'.* with --drop-missing"));
}

TEST_F(Program, BadUsageExitsWith2AndNamesCause) {
  const std::string potts = "sample potts 4x4 --values 2 --coupling 0.1 ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "give a command"},
      {"sampel", "did you mean 'sample'?"},
      {"sample probbit d.csv", "did you mean 'probit'?"},
      {"sample probit", "needs a CSV file"},
      {"sample probit absent.csv", "cannot open absent.csv"},
      {"sample uai .", "is a directory"},
      {"sample potts 4x4 --values 2", "needs --coupling"},
      {"sample potts 4by4 --values 2 --coupling 1", "ROWSxCOLUMNS"},
      {"sample potts 99999x99999 --values 2 --coupling 1", "past the limit"},
      {potts + "--chain 5", "did you mean '--chains'?"},
      {potts + "--chains -1", "--chains takes a whole number"},
      {potts + "--chains 1", "--chains must be from 2"},
      {potts + "--mcse nan", "--mcse must be from"},
      {potts + "--prior-sd 1", "--prior-sd does not apply to the potts model"},
      {potts + "--kernel hmc", "there is no potts kernel 'hmc'"},
      {potts + "--kernel gibbs:leapfrog=3", "there is no option 'leapfrog'"},
      {potts + "--quantities count-of-2s", "did you mean 'count-of-1s'?"},
      {potts + "--format xml", "the choices are table, json"},
      {potts + "--report absent/r.html", "cannot write absent/r.html"},
      {potts + "--report .", "it is not a file"},
      {potts + "--kernel gibbs:scan=sytematic", "did you mean 'systematic'?"},
      {"compare potts 8x8 --values 4 --coupling 1 --exact", "about 10^39 states"},
      {potts + "--simd mmx", "'mmx' is not available"},
      {potts + "extra", "one word too many"},
      {"simulate probit --columns 2 --coefficients 1,2", "--columns excludes --coefficients"},
      {"sample gaussian --draws-chains 2", "--draws-chains needs --draws"},
      {"simulate probit --rows 0", "--rows must be at least 1"}};
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = shell("manychain " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_THAT(outcome.errors, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace manychain::test
