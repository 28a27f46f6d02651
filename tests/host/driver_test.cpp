// The driver's phases, under a stopping rule that no command has.
#include "host/driver/driver.hpp"

#include <gmock/gmock.h>

#include "tests/support/examples.hpp"
#include "tests/support/program.hpp"

namespace manychain::test {
namespace {

// Samples 10, 20 and then 40 steps.
class DoublingRule final : public StoppingRule {
 public:
  explicit DoublingRule(const Driver& driver) : driver_(driver) {}

  SamplingPolicy get_policy() const override { return {.max_attempt_count = 1}; }
  std::uint32_t choose_initial_step_count() const override { return 10; }
  std::uint32_t choose_retry_step_count(const SamplerRun& /*run*/) const override { return 10; }
  std::optional<std::uint32_t> choose_extended_step_count() const override {
    const std::uint32_t step_count = driver_.get_state().get_recorded_turn_count();
    return step_count < 40 ? std::optional(2 * step_count) : std::nullopt;
  }

 private:
  const Driver& driver_;
};

class DriverPhases : public Program {
 protected:
  DriverPhases() { options.chains = 64; }

  Driver make_driver() const { return {*model, options, {"compare", {"gibbs", "hmc"}, {1}, {1e4}}}; }

  // The sum of the first quantity over the window, for each sampler.
  static std::vector<double> run_to_end(Driver& driver) {
    driver.run_until_finished(DoublingRule(driver));
    std::vector<double> sums;
    for (const SamplerRun& run : driver.get_state().sampler_runs) {
      EXPECT_EQ(run.window.get_step_count(), 40);
      sums.push_back(run.window.statistics().compute_mean_sum(run.batch.get_layout().sum_slot(0, 0)));
    }
    return sums;
  }

  ModelPointer model = make_gaussian({2, 0.5});
  SampleOptions options = make_seeded_options();
};

TEST_F(DriverPhases, WarmsUpEachSamplerAndSamplesUntilRuleEnds) {
  Driver driver = make_driver();
  std::vector<Phase> phases;
  for (; driver.get_state().phase != Phase::finished; driver.advance(DoublingRule(driver)))
    phases.push_back(driver.get_state().phase);
  using enum Phase;
  EXPECT_THAT(phases, testing::ElementsAre(tuning, warmup, tuning, warmup, sampling, sampling, sampling,
                                           diagnostics));
  for (const SamplerRun& run : driver.get_state().sampler_runs)
    EXPECT_TRUE(run.is_warmup_complete && run.diagnostics.has_passed());
}

TEST_F(DriverPhases, ResumesFromEveryPhaseWithSameResult) {
  Driver uninterrupted = make_driver();
  const std::vector<double> expected = run_to_end(uninterrupted);
  options.checkpoint = path("saved");
  for (int advance_count = 1; advance_count <= 8; ++advance_count) {
    std::filesystem::remove(*options.checkpoint);
    Phase last_phase{};
    {
      Driver stopped = make_driver();
      for (int index = 0; index < advance_count; ++index) stopped.advance(DoublingRule(stopped));
      last_phase = stopped.get_state().phase;
      stopped.stop();
    }
    Driver resumed = make_driver();
    EXPECT_TRUE(resumed.is_resumed());
    EXPECT_EQ(resumed.get_state().phase, std::min(last_phase, Phase::sampling)) << advance_count;
    EXPECT_EQ(run_to_end(resumed), expected) << advance_count;
  }
}

}  // namespace
}  // namespace manychain::test
