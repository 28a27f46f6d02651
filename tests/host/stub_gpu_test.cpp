// The program's choice of device, in an installation whose CUDA runtime is a stub.
#include <nlohmann/json.hpp>

#include "host/runtime/discovery.hpp"
#include "host/runtime/module_loader.hpp"
#include "tests/support/program.hpp"

namespace manychain::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class StubGpu : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    ASSERT_EQ(
        shell(fmt::format(
                  "set -e; mkdir -p bin lib/manychain; cp \"$program\"* bin; "
                  "ln -s '{0}'/../libmanychain.so lib; ln -s '{0}'/* lib/manychain; "
                  "rm -f lib/manychain/*-cuda.so; manychain simulate probit --rows 20 --seed 1 >data.csv",
                  get_module_directory().string()))
            .status,
        0);
    install_module("runtime", "runtime-stub");
    install_module("probit", "probit-emulated");
    install_module("potts", "potts-emulated");
  }

  void install_module(const std::string& name, const std::string& target) const {
    ASSERT_EQ(shell(fmt::format("ln -sfn '{}' lib/manychain/{}-cuda.so",
                                get_built_in_module_path(target).string(), name))
                  .status,
              0);
  }

  // The letters of `cards` are those of stub_runtime.cpp.
  Outcome run(const std::string& cards, const std::string& arguments) const {
    return shell(fmt::format("MANYCHAIN_STUB_GPUS={} bin/manychain {} --format json", cards, arguments));
  }

  Outcome run_two_ranks(const std::string& follower_cards, const std::string& arguments) const {
    const auto rank = [&](const std::string& cards) {
      return fmt::format("-n 1 env MANYCHAIN_STUB_GPUS={} bin/manychain-mpi {} --format json", cards,
                         arguments);
    };
    return shell(fmt::format("mpirun --allow-run-as-root --oversubscribe --bind-to none {} : {}", rank("u"),
                             rank(follower_cards)));
  }

  static void expect_cpu_fallback(const Outcome& outcome, const std::string& reason) {
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    const json result = json::parse(outcome.out);
    EXPECT_EQ(result["run"]["device"], "cpu");
    EXPECT_THAT(result["warnings"].at(0).get<std::string>(),
                testing::AllOf(HasSubstr("the CPU was used"), HasSubstr(reason)));
  }

  static void expect_gpu_error(const Outcome& outcome, const std::string& reason) {
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.errors,
                testing::AllOf(HasSubstr("--device gpu: no GPU can be used"), HasSubstr(reason)));
  }

  const std::string gpu_job_ =
      "sample probit data.csv --device gpu --seed 1 --chains 64 --warmup 5 --steps 5";
  const std::string potts_job_ =
      "compare potts 3x3 --values 3 --coupling 0.3 --device gpu --kernels gibbs,barker --seed 1 --warmup 120 "
      "--steps 40";

  // Just long enough for an automatic choice to try the GPU.
  const std::string automatic_job_ =
      fmt::format("sample probit data.csv --kernel metropolis --seed 1 --chains {} --steps 100000",
                  128 * count_available_cores());
};

TEST_F(StubGpu, ListsEveryCardAndUsesFirstThatWorks) {
  const json devices = json::parse(run("bmu", "devices").out)["devices"];
  EXPECT_EQ(devices[0]["backend"], "stub 1");
  EXPECT_EQ(devices[1]["backend"], "stub 2");
  EXPECT_EQ(
      devices[2],
      json({{"device", "gpu"}, {"backend", "stub 0"}, {"usable", false}, {"detail", "the card is busy"}}));
  EXPECT_EQ(json::parse(run("bmu", gpu_job_).out)["run"]["backend"], "stub 2");
  expect_gpu_error(run("bm", gpu_job_), "GPU 0 (stub 0): the card is busy; GPU 1 (stub 1): ");
}

TEST_F(StubGpu, SelfTestCatchesWrongModule) {
  install_module("probit", "logit-emulated");
  expect_gpu_error(run("u", gpu_job_),
                   "the kernel hmc failed its self-test: its log densities and gradients differ");
  expect_cpu_fallback(run("u", automatic_job_), "failed its self-test");
}

TEST_F(StubGpu, FallsBackWhenModuleDoesNotLoad) {
  shell("rm lib/manychain/probit-cuda.so; echo text >lib/manychain/probit-cuda.so");
  expect_gpu_error(run("u", gpu_job_), "cannot load a module");
  expect_cpu_fallback(run("u", automatic_job_), "cannot load a module");
}

TEST_F(StubGpu, MachineWithoutCardGetsNoWarning) {
  EXPECT_EQ(json::parse(run("", automatic_job_).out)["warnings"], json::array());
}

TEST_F(StubGpu, ComparisonFillsCardAndCheckpointKeepsChainCount) {
  const json on_gpu = json::parse(run("u", potts_job_ + " --checkpoint saved").out);
  EXPECT_EQ(on_gpu["run"]["chains"], 2 * 1024);
  std::string cpu_job = potts_job_;
  cpu_job.replace(cpu_job.find("gpu"), 3, "cpu");
  const json on_cpu = json::parse(run("u", cpu_job + " --checkpoint saved").out);
  EXPECT_EQ(on_cpu["run"]["chains"], 2 * 1024);
  EXPECT_EQ(on_cpu["rows"][3]["variance"], on_gpu["rows"][3]["variance"]);
}

TEST_F(StubGpu, LargeLatticeDefaultsToColouredScanAndCheckpointKeepsIt) {
  const auto get_kernel = [&](const std::string& options) {
    const Outcome outcome =
        run("u", "sample potts 16x16 --values 3 --coupling 0.1 --chains 8 --warmup 5 --steps 9 --seed 1 " +
                     options);
    return json::parse(outcome.out)["run"]["kernels"][0]["kernel"];
  };
  EXPECT_EQ(get_kernel("--device gpu --checkpoint first"), "gibbs:scan=checkerboard");
  EXPECT_EQ(get_kernel("--device cpu --checkpoint first"), "gibbs:scan=checkerboard");
  EXPECT_EQ(get_kernel("--device cpu --checkpoint second"), "gibbs:scan=systematic");
  EXPECT_EQ(get_kernel("--device gpu --checkpoint second"), "gibbs:scan=systematic");
}

#if defined(MANYCHAIN_HAS_MPI)
TEST_F(StubGpu, EveryRankTestsItsOwnCard) {
  const Outcome shared = run_two_ranks("um", potts_job_);
  ASSERT_EQ(shared.status, 0) << shared.errors;
  EXPECT_EQ(json::parse(shared.out)["rows"][3]["variance"],
            json::parse(run("u", potts_job_).out)["rows"][3]["variance"]);
  expect_gpu_error(run_two_ranks("m", gpu_job_),
                   "rank 1: GPU 0 (stub 0): the kernel hmc failed its self-test");
  expect_cpu_fallback(run_two_ranks("m", automatic_job_), "rank 1: ");
}
#endif

}  // namespace
}  // namespace manychain::test
