// User headers, compiled by the program.
#include <nlohmann/json.hpp>

#include "host/compiler/module_cache.hpp"
#include "host/compiler/process.hpp"
#include "host/runtime/module_loader.hpp"
#include "tests/support/program.hpp"

namespace manychain::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// Returns a shell command that writes a model whose log_density has `body`, from line 5 on.
std::string write_model(const std::string& path, const std::string& body) {
  return fmt::format(
      "cat >{} <<'END'\n#include <manychain/own_model.hpp>\nusing namespace manychain::own;\n"
      "template <class Model>\nMANYCHAIN_FUNCTION void log_density(Model& m) {{\n{}\n}}\nEND\n",
      path, body);
}

// The compiler is a script that counts its calls.
TEST_F(Program, RecompilesModelOnlyWhenHeadersChange) {
  const Outcome outcome = shell(
      R"sh(d='$(touch hacked) "a'; mkdir "$d"; printf '#!/bin/sh\necho >>%s/calls\nexec c++ "$@"\n' "$PWD" >cc; chmod +x cc
      export CXX=$PWD/cc; run() { manychain sample "$d/m.hpp" --device cpu --format csv 2>/dev/null | grep -c "^.x.,$1"; }
      )sh" +
      write_model("\"$d/m.hpp\"",
                  "#include \"centre.hpp\"\nm.add(normal_lpdf(m.parameter(\"x\"), centre, 0.01));") +
      R"sh(echo 'constexpr double centre = 3.5;' >"$d/centre.hpp"; run 3 & run 3; wait; run 3; wc -l <calls
      echo 'constexpr double centre = 7.5;' >"$d/centre.hpp"; run 7; wc -l <calls; ls hacked)sh");
  EXPECT_EQ(outcome.out, "1\n1\n1\n1\n1\n2\n") << outcome.errors;
}

TEST_F(Program, CompileErrorsNameHeaderLine) {
  const Outcome branch =
      shell(write_model("m.hpp", "const auto x = m.parameter(\"x\");\nif (x < 0) m.add(x);") +
            "manychain sample m.hpp");
  EXPECT_EQ(branch.status, 2);
  EXPECT_THAT(branch.errors, testing::AllOf(HasSubstr("m.hpp:6:"), HasSubstr("ConditionForWhere")));
  EXPECT_LT(branch.errors.size(), 2000);

  const Outcome missing = shell("CXX=no-such-compiler manychain sample m.hpp");
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.errors, HasSubstr("needs a compiler, and 'no-such-compiler' was not found"));
}

TEST_F(Program, RejectsOutOfRangeIndexByName) {
  const Outcome outcome = shell(write_model("m.hpp", R"(m.add(m.parameters("v", 2)[2]);)") +
                                "manychain sample m.hpp --device cpu");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.errors, HasSubstr("v is indexed at 2, but it has 2 entries"));
}

// Langevin's proposal, accepted as if it were symmetric.
TEST_F(Program, ReportsInvalidUserSamplerWithoutSuggestingLongerRun) {
  const Outcome outcome = shell("sed 's| + c.sum(squares) / 2||' " MANYCHAIN_EXAMPLES
                                "/kernels/langevin.hpp >wrong.hpp; "
                                "manychain sample gaussian --kernel wrong.hpp --device cpu --seed 1");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.errors,
              testing::AllOf(HasSubstr("does not keep the target"), testing::Not(HasSubstr("--time-limit"))));
}

TEST_F(Program, ComputesExactResultsForUserSiteRule) {
  const Outcome outcome =
      shell("cp " MANYCHAIN_EXAMPLES
            "/kernels/halfway.hpp .; manychain compare potts 2x3 --values 3 --coupling 0.5 "
            "--kernels gibbs,halfway.hpp,metropolised-gibbs --quantities count-of-1s --device cpu --seed 1 "
            "--format json");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const json result = json::parse(outcome.out);
  const json& rows = result["rows"];
  EXPECT_NEAR(rows[1]["variance"].get<double>() / rows[1]["exact_variance"].get<double>(), 1, 0.1);
  EXPECT_LT(rows[1]["exact_variance"], rows[0]["exact_variance"]);
  EXPECT_GT(rows[1]["exact_variance"], rows[2]["exact_variance"]);
  EXPECT_EQ(result["conclusions"][0]["theorem"], "Peskun's ordering");
}

TEST_F(Program, TunesAndComparesUserSamplers) {
  const Outcome outcome =
      shell("cp " MANYCHAIN_EXAMPLES
            "/kernels/*.hpp .; manychain compare gaussian --dimension 20 --correlation 0.5 --chains 1024 "
            "--kernels metropolis,langevin.hpp,hastings.hpp --quantities 'x[1]' --device cpu --seed 1 "
            "--format json");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const json result = json::parse(outcome.out);
  EXPECT_NEAR(result["run"]["kernels"][1]["move_rate"], 0.574, 0.05);
  EXPECT_LT(result["rows"][1]["ratio"], 0.2);
  EXPECT_LT(result["run"]["kernels"][2]["move_rate"], result["run"]["kernels"][0]["move_rate"]);
  EXPECT_THAT(shell("manychain sample gaussian --kernel halfway.hpp").errors,
              HasSubstr("a SiteRule needs a discrete model"));
}

TEST_F(Program, CompilesUserModelAndSamplerForCuda) {
  if (std::string(MANYCHAIN_NVCC).empty()) GTEST_SKIP() << "this build has no nvcc";
  const TemporaryDirectory cache;
  setenv("MANYCHAIN_CACHE", cache.path().c_str(), 1);
  setenv("CUDACXX", MANYCHAIN_NVCC, 1);
  const ModuleRecipe recipe{"UserModel", "kernels/compiler/user_model.hpp",
                            UserSource::read(MANYCHAIN_EXAMPLES "/models/hmm.hpp"),
                            UserSource::read(MANYCHAIN_EXAMPLES "/kernels/langevin.hpp"), true};
  const kernels::Module module = open_module(get_cached_module(recipe, {.is_gpu = true, .backend = "cuda"}));
  EXPECT_EQ(module.sampler_count, 1);
  EXPECT_EQ(module.samplers->acceptance_goal, 0.574);
}

}  // namespace
}  // namespace manychain::test
