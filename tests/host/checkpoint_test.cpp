// Runs that are stopped, killed, extended and rejected.
#include "tests/support/examples.hpp"
#include "tests/support/planted.hpp"
#include "tests/support/program.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/runs.hpp"

namespace manychain::test {
namespace {

class Resuming : public Program {
 protected:
  struct Killed {};

  Adjust use_checkpoint() const {
    return [this](RunOptions& options) { options.checkpoint = path("saved"); };
  }

  // Ends each attempt at a random report, by a kill or by a stop, until one finishes.
  std::string run_with_interruptions(const EndToEndRun& run, int& interruption_count) const {
    RandomSource random(7, 0);
    for (interruption_count = 0;; ++interruption_count) {
      std::atomic<bool> stop = false;
      auto remaining_report_count = static_cast<int>(random.word() % (4 + interruption_count));
      const auto adjust = [&](RunOptions& options) {
        use_checkpoint()(options);
        options.checkpoint_every = interruption_count % 3 == 0 ? 0 : 1000;
        options.threads = 1 + interruption_count % 2;
        options.stop = &stop;
        options.on_progress = [&](const Progress& /*progress*/) {
          if (--remaining_report_count >= 0) return;
          if (interruption_count % 2 == 0) throw Killed();
          stop = true;
        };
      };
      try {
        return run.outcome(adjust);
      } catch (const Killed&) {
      } catch (const Interrupted&) {
      }
    }
  }
};

TEST_F(Resuming, InterruptedRunEqualsUninterruptedRun) {
  for (const EndToEndRun& run : make_end_to_end_runs()) {
    std::filesystem::remove(path("saved"));
    int interruption_count = 0;
    const std::string expected = run.outcome();
    EXPECT_EQ(run_with_interruptions(run, interruption_count), expected) << run.name;
    EXPECT_GE(interruption_count, 3) << run.name;
    EXPECT_EQ(run.outcome(use_checkpoint()), expected) << run.name << ", once more";
  }
}

// One sampler then retries, and must reach the other's step count.
TEST_F(Resuming, ComparisonResumesAnywhereInSecondAttempt) {
  const auto model = std::make_shared<FaultyModel>(make_random_regression(Link::probit, 200, 2).model());
  CompareOptions options;
  static_cast<DeviceOptions&>(options) = make_seeded_options();
  options.kernels = {"hmc", "hmc:integrator=leapfrog"};
  options.chains = 256;
  options.steps = 12;
  const std::uint32_t first_end = compare(*model, options).run.kernels[1].warmup + *options.steps;
  bool is_second_attempt = false;
  model->after_step = [&](const FaultyModel::Chains& chains) {
    if (chains.get_hmc_parameters().rotates()) return;
    is_second_attempt = chains.launch.steps.first_step >= first_end;
    if (chains.launch.steps.first_step + 2 != first_end) return;
    for (std::size_t chain = 0; chain < chains.count(); ++chain)
      chains.sum(chain, chains.launch.layout.sum_slot(0, 0)) += 50;
  };
  const EndToEndRun run{"retried", model, options};
  int report_count = 0;
  const std::string expected = run.outcome([&](RunOptions& adjusted) {
    adjusted.on_progress = [&](const Progress& /*progress*/) { report_count += is_second_attempt ? 1 : 0; };
  });
  ASSERT_GE(report_count, 2);  // so that one kill is within the attempt
  for (int reports = 0; reports < report_count; ++reports) {
    std::filesystem::remove(path("saved"));
    is_second_attempt = false;
    const auto kill_in_second_attempt = [&](RunOptions& adjusted) {
      use_checkpoint()(adjusted);
      adjusted.checkpoint_every = 0;
      adjusted.on_progress = [&, remaining_count = reports](const Progress& /*progress*/) mutable {
        if (is_second_attempt && remaining_count-- == 0) throw Killed();
      };
    };
    EXPECT_THROW(run.outcome(kill_in_second_attempt), Killed);
    EXPECT_EQ(run.outcome(use_checkpoint()), expected) << reports;
  }
}

TEST_F(Resuming, ExtendedRunEqualsLongerRun) {
  for (const EndToEndRun& run : make_end_to_end_runs()) {
    if (run.name == "few chains") continue;  // its errors use batches, which end where the run did
    std::filesystem::remove(path("saved"));
    const auto run_steps = [&](std::uint32_t steps, bool has_checkpoint) {
      return run.outcome([&](RunOptions& options) {
        options.warmup = 60;
        options.steps = steps;
        if (has_checkpoint) use_checkpoint()(options);
      });
    };
    run_steps(5, true);
    run_steps(30, true);
    EXPECT_EQ(run_steps(301, true), run_steps(301, false)) << run.name;
    EXPECT_THAT(get_input_error([&] { run_steps(300, true); }), HasSubstr("has 301 steps already"));
  }
}

TEST_F(Resuming, TimedOutRunEqualsUninterruptedRun) {
  const EndToEndRun run = make_end_to_end_runs()[3];
  const auto fix_length = [](RunOptions& options) {
    options.warmup = 40;
    options.steps = 50;
  };
  const std::string timed_out = run.outcome([&](RunOptions& options) {
    fix_length(options);
    use_checkpoint()(options);
    options.time_limit = 1e-9;
  });
  EXPECT_THAT(timed_out, testing::StartsWith("false"));
  EXPECT_EQ(run.outcome([&](RunOptions& options) {
    fix_length(options);
    use_checkpoint()(options);
  }),
            run.outcome(fix_length));
}

TEST(Stopping, EarlyStopLeavesEnoughDrawsForQuantiles) {
  std::atomic<bool> stop = false;
  SampleOptions options = make_seeded_options();
  options.chains = 64;
  options.steps = 1'000'000'000;
  options.stop = &stop;
  options.on_progress = [&, remaining_count = 100](const Progress& progress) mutable {
    stop = progress.phase == "sampling" && --remaining_count == 0;
  };
  const SampleResult result = sample(*make_gaussian({10, 0}), options);
  EXPECT_TRUE(result.is_partial);
  for (const QuantitySummary& quantity : result.quantities) EXPECT_NEAR(quantity.q95, 1.645, 0.2);
}

TEST_F(Resuming, AdoptsSavedSeedAndChainCount) {
  const EndToEndRun run = make_end_to_end_runs().front();
  const std::string first = run.outcome(use_checkpoint());
  EXPECT_EQ(first, run.outcome([&](RunOptions& options) {
    use_checkpoint()(options);
    options.seed.reset();
    options.chains.reset();
  }));
}

TEST_F(Resuming, RejectsDifferentSettingByNameAndKeepsFile) {
  shell(
      "manychain simulate probit --seed 1 >a.csv; manychain simulate probit --seed 2 >b.csv; "
      "manychain sample probit a.csv --seed 1 --chains 64 --steps 9 --checkpoint saved");
  const std::string saved = contents("saved");
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"sample probit b.csv", "different data"},
           {"sample logit a.csv", "the model probit, not logit"},
           {"compare probit a.csv", "the command sample, not compare"},
           {"sample probit a.csv --prior-sd 3", "--prior-sd"},
           {"sample probit a.csv --seed 2", "--seed '1'"},
           {"sample probit a.csv --chains 65", "--chains '64'"},
           {"sample probit a.csv --kernel gibbs", "--kernel 'hmc'"},
           {"sample probit a.csv --warmup 5", "no --warmup"},
           {"sample probit a.csv --thin 2", "--thin '1'"},
           {"sample probit a.csv --precision double", "--precision 'mixed'"},
           {"sample probit a.csv --draws d.csv", "no --draws"}}) {
    const Outcome outcome = shell("manychain " + arguments + " --checkpoint saved");
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.errors, testing::AllOf(HasSubstr("the checkpoint saved"), HasSubstr(cause)));
    EXPECT_EQ(contents("saved"), saved);
  }
}

TEST_F(Resuming, RejectsChangedOrMissingByte) {
  const EndToEndRun run = make_end_to_end_runs()[1];
  run.outcome(use_checkpoint());
  const std::string valid = contents("saved");
  RandomSource random(3, 0);
  for (std::size_t trial = 0; trial < 60; ++trial) {
    const std::size_t offset = trial < 30 ? trial : random.word() % valid.size();
    std::string damaged = trial % 2 == 0 ? valid.substr(0, offset) : valid;
    if (trial % 2 == 1) damaged[offset] ^= 1;
    std::ofstream(path("saved")) << damaged;
    EXPECT_THAT(get_input_error([&] { run.outcome(use_checkpoint()); }), HasSubstr("left as it is"))
        << offset;
    EXPECT_EQ(contents("saved"), damaged);
  }
}

TEST_F(Resuming, RejectsChangedOrMissingSpool) {
  const std::string command =
      "manychain sample gaussian --kernel gibbs --seed 1 --chains 512 --checkpoint saved --draws ";
  ASSERT_EQ(shell(command + "a.npz --steps 400; " + command + "b.npz --steps 900; mv saved short; " +
                  command + "c.npz --steps 900; cmp b.npz c.npz")
                .status,
            0);
  EXPECT_THAT(shell("printf x | dd of=saved.spool bs=1 seek=999 conv=notrunc; " + command + "d.npz").errors,
              HasSubstr("saved.spool, are changed"));
  EXPECT_THAT(shell("rm saved.spool; " + command + "d.npz").errors, HasSubstr("saved.spool, are missing"));
}

TEST(Stopping, ReturnsPartialResultOrThrowsWithoutEstimates) {
  std::atomic<bool> stop = false;
  SampleOptions options = make_seeded_options();
  options.stop = &stop;
  options.steps = 1'000'000;
  options.on_progress = [&](const Progress& progress) { stop = progress.phase == "sampling"; };
  const SampleResult result = sample(*make_gaussian({2, 0.5}), options);
  EXPECT_TRUE(result.is_partial);
  EXPECT_FALSE(result.converged);
  EXPECT_LT(result.run.steps, 1'000'000);
  EXPECT_NEAR(result.quantities[0].mean, 0, 5 * result.quantities[0].mcse);
  EXPECT_NEAR(result.quantities[0].q95, 1.645, 0.4);

  options.kernel = "hmc";
  options.on_progress = {};
  EXPECT_THROW(sample(*make_gaussian({2, 0.5}), options), Interrupted);
}

}  // namespace
}  // namespace manychain::test
