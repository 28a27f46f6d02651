// Every phase of a run ends once the time is out. The progress callback spends the time, so no test needs a
// slow model.
#include <cmath>
#include <thread>

#include "host/models/continuous_model.hpp"
#include "host/models/uai_model.hpp"
#include "host/runtime/thread_pool.hpp"
#include "manychain/report.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

using testing::Contains;

void exhaust_time_in(const std::string& phase, RunOptions& options) {
  options.time_limit = 0.5;
  options.on_progress = [phase](const Progress& progress) {
    if (progress.phase.ends_with(phase)) std::this_thread::sleep_for(std::chrono::milliseconds(1100));
  };
}

TEST(TimeLimit, RegressionSetupThrowsOnTimeout) {
  const Monitor expired({}, 1, 100);
  const ModelPointer regression = make_random_regression(Link::logit, 30, 3).model();
  const auto& continuous = dynamic_cast<const ContinuousModel&>(*regression);
  EXPECT_THROW(continuous.get_approximation({}, expired), TimeLimitExceeded);
  const Device cpu{.backend = "baseline", .workers = std::make_shared<ThreadPool>(1)};
  const std::shared_ptr<const Approximation> laplace = continuous.get_approximation();
  EXPECT_THROW(continuous.upload(laplace->reported, cpu, Precision::mixed, expired), TimeLimitExceeded);
}

TEST(TimeLimit, TimeoutInTuningReturnsNoEstimates) {
  SampleOptions options = make_seeded_options();
  exhaust_time_in("tuning", options);
  options.draws = DrawOptions();
  const SampleResult result = sample(*make_random_regression(Link::logit, 30, 2).model(), options);
  EXPECT_FALSE(result.converged || result.is_partial || result.draws);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("the time ran out in tuning")));
  EXPECT_TRUE(std::isnan(find_quantity(result, "Intercept").mean));
  EXPECT_THAT(to_html(result, "command"), HasSubstr("NOT TO BE TRUSTED"));

  CompareOptions comparison = make_compare_options({"gibbs", "barker"}, {1, 2}, 10);
  exhaust_time_in("tuning", comparison);
  const CompareResult table =
      compare(*make_uai_model(make_random_graph({2, 3}, 2, 0, 1), {}, "graph"), comparison);
  EXPECT_FALSE(table.converged);
  EXPECT_EQ(table.rows.size(), 4);
  EXPECT_THAT(to_html(table, "command"),
              testing::AllOf(HasSubstr("NOT TO BE TRUSTED"), testing::Not(HasSubstr("nan\""))));
}

TEST(TimeLimit, TimeoutOmitsExactAnswers) {
  CompareOptions options = make_compare_options({"gibbs", "barker"}, {1}, 100);
  options.exact = ExactChoice::always;
  options.chains = 512;
  exhaust_time_in("exact answers", options);
  const CompareResult result =
      compare(*make_uai_model(make_random_graph({2, 3}, 2, 0, 1), {}, "graph"), options);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("some exact values are left out")));
  EXPECT_TRUE(result.orderings.empty());
  EXPECT_GT(result.rows[0].variance.value, 0);
}

}  // namespace
}  // namespace manychain::test
