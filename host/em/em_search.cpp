#include "host/em/em_search.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/monitor.hpp"
#include "host/core/random_source.hpp"
#include "host/runtime/discovery.hpp"

namespace manychain {
namespace {

using Eigen::VectorXd;

constexpr double tolerance = 1e-10;
constexpr std::uint32_t max_iteration_count = 100000;
constexpr int steps_per_noise_level = 3;
constexpr std::uint32_t max_start_count = 4096;

// Returns `work` divided by the cost of one E-step, capped at `max_count` and rounded up to an even number.
std::uint32_t compute_start_budget(const EmSteps& em, double work, std::uint32_t max_count) {
  return static_cast<std::uint32_t>(2 * std::ceil(std::min<double>(work / em.get_cost(), max_count) / 2));
}

class EmRunner {
 public:
  EmRunner(const EmSteps& em, const Stopwatch& stopwatch, double deadline)
      : em_(em),
        stopwatch_(stopwatch),
        deadline_(deadline),
        units_(VectorXd::Ones(2 * em.get_column_count())) {
    units_.head(em.get_column_count()) *= std::max(em.noise_sd(), em.compute_response_scale());
  }

  // Low noise creates many local modes, so even-numbered starts anneal the noise from a level at which the
  // posterior is unimodal.
  EmRun run_from_start(std::uint32_t start) {
    EmRun run{em_.make_neutral_start()};
    RandomSource random(start, get_stream_id(StreamPurpose::starts));
    for (Eigen::Index j = 0; j < em_.get_column_count() && start > 1; ++j)
      run.parameters[j] =
          random.normal() * units_[j] * std::sqrt(2.0 / static_cast<double>(em_.get_column_count()));
    for (Eigen::Index j = 0; j < em_.get_column_count() && start % 4 == 3; ++j)
      run.parameters[em_.get_column_count() + j] = random.uniform();
    double noise = units_[0] / (start == 0 ? 1 : 3);
    for (; start % 2 == 0 && noise > em_.noise_sd() && !is_past_deadline(); noise /= 2) {
      for (int step = 0; step < steps_per_noise_level; ++step, ++run.iterations)
        run.parameters = em_.maximize(em_.compute_expectations(run.parameters, noise), noise);
    }
    EmSteps::Expectations expected = em_.compute_expectations(run.parameters, em_.noise_sd());
    while (!run.has_converged && run.iterations < max_iteration_count && !is_past_deadline())
      extrapolate(run, expected);
    run.log_posterior = expected.log_posterior;
    return run;
  }

 private:
  bool is_past_deadline() const { return stopwatch_.seconds() > deadline_; }

  // One iteration of SQUAREM (Varadhan and Roland, 2008), which extrapolates from two EM steps. An
  // extrapolation that lowers the log posterior is rejected.
  void extrapolate(EmRun& run, EmSteps::Expectations& expected) {
    const double noise = em_.noise_sd();
    const VectorXd first_iterate = em_.maximize(expected, noise);
    const EmSteps::Expectations first_expectations = em_.compute_expectations(first_iterate, noise);
    const VectorXd second_iterate = em_.maximize(first_expectations, noise);
    const VectorXd step = first_iterate - run.parameters;
    const VectorXd second_difference = second_iterate - first_iterate - step;
    const double length = step.cwiseQuotient(units_).norm();
    const double remaining_step_estimate =
        std::clamp(length / (second_difference.cwiseQuotient(units_).norm() + 1e-300), 1.0, 1e6);
    run.has_converged = length * remaining_step_estimate < tolerance;
    run.iterations += 2;

    const double step_scale = std::min(remaining_step_estimate, max_step_scale_);
    VectorXd extrapolated =
        run.parameters + 2 * step_scale * step + step_scale * step_scale * second_difference;
    // Probabilities of 0 and 1 are fixed points of EM, so the extrapolation must not reach them.
    const Eigen::ArrayXd probabilities = second_iterate.tail(em_.get_column_count());
    extrapolated.tail(em_.get_column_count()) = extrapolated.tail(em_.get_column_count())
                                                    .array()
                                                    .max(probabilities / 16)
                                                    .min(1 - (1 - probabilities) / 16);
    expected = em_.compute_expectations(extrapolated, noise);
    const bool is_higher = expected.log_posterior >= first_expectations.log_posterior -
                                                         1e-15 * std::abs(first_expectations.log_posterior);
    if (!is_higher) expected = em_.compute_expectations(second_iterate, noise);
    run.parameters = is_higher ? extrapolated : second_iterate;
    if (step_scale == max_step_scale_ || !is_higher)
      max_step_scale_ = is_higher ? 4 * step_scale : std::max(1.0, step_scale / 4);
  }

  const EmSteps& em_;
  const Stopwatch& stopwatch_;
  double deadline_;
  VectorXd units_;
  double max_step_scale_ = 1;
};

}  // namespace

EmSearch search_for_mode(const EmSteps& em, const OptimizeOptions& options) {
  const Stopwatch stopwatch;
  const Device cpu = open_cpu({}, options.threads);
  std::vector<EmRun> runs;
  EmSearch search;
  const auto is_finished = [&] {
    const bool has_one_mode = search.best_start_count == search.start_count;
    return search.best_start_count >= 2 &&
           (has_one_mode || search.start_count >= compute_start_budget(em, 1e8, max_start_count));
  };
  for (std::uint32_t start_count = compute_start_budget(em, 1e7, 32);
       !is_finished() && search.start_count < max_start_count;
       start_count = std::min(2 * start_count, max_start_count)) {
    runs.resize(start_count);
    cpu.workers->for_each(start_count - search.start_count, 1, [&](std::size_t item) {
      const auto start = static_cast<std::uint32_t>(search.start_count + item);
      runs[start] = EmRunner(em, stopwatch, options.time_limit).run_from_start(start);
    });
    search.start_count = start_count;
    const double max_log_posterior = std::ranges::max(runs, {}, &EmRun::log_posterior).log_posterior;
    const auto is_at_best = [&](const EmRun& run) {
      return run.log_posterior >= max_log_posterior - 1e-7 - 1e-12 * std::abs(max_log_posterior);
    };
    search.best_start_count = static_cast<std::uint32_t>(std::ranges::count_if(runs, is_at_best));
    search.best = std::ranges::max(
        runs, {}, [&](const EmRun& run) { return std::pair(is_at_best(run), run.has_converged); });
    if (stopwatch.seconds() > options.time_limit) break;
  }
  return search;
}

}  // namespace manychain
