#include "host/claims/experiment_runner.hpp"

#include <fmt/format.h>

#include <array>

#include "host/core/critical_values.hpp"
#include "host/driver/self_test.hpp"
#include "host/driver/settings.hpp"
#include "host/runtime/discovery.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t default_chain_count = 16384;
constexpr double expected_core_seconds = 6;

// Every error here rests on at least as many degrees of freedom as a comparison's superchains give.
double critical_value(double miss_probability) {
  return student_t_upper_quantile(miss_probability / 2, group_chains(default_chain_count).count - 1);
}

constexpr double miss_probability = 1e-5;

bool holds(Relation relation, double theory, const Estimate& measured) {
  switch (relation) {
    case Relation::equal:
      return measured.low <= theory && theory <= measured.high;
    case Relation::below:
      return measured.high < theory;
    case Relation::above:
      return measured.low > theory;
    case Relation::at_most:
      return measured.low <= theory;
    case Relation::at_least:
      return measured.high >= theory;
  }
  return false;
}

}  // namespace

const char* to_string(Relation relation) {
  return std::array{"equal", "below", "above", "at most", "at least"}[static_cast<std::size_t>(relation)];
}

ExperimentRunner::ExperimentRunner(const DeviceOptions& options)
    : options_(options), monitor_(options), seed_(options.seed ? *options.seed : draw_seed()) {
  check_options({options});
  // One small kernel shows whether the card's modules work. Each comparison then tests its own.
  const auto check_gpu = [&](const Device& gpu) {
    const BatchShape shape{
        group_chains(default_chain_count), {}, seed_, 0, options.precision.value_or(Precision::mixed)};
    run_self_test(*make_gaussian({2, 0}), SamplerSpec("hmc"), gpu, shape, {options});
  };
  device_ = choose_device(options, expected_core_seconds, check_gpu, result_.warnings);
  options_.device = device_.is_gpu ? DeviceChoice::gpu : DeviceChoice::cpu;
  note({"run", fmt::format("on the {} ({}), seed {}", device_.is_gpu ? "GPU" : "CPU", device_.name, seed_)});
  seed_ *= 1024;
}

void ExperimentRunner::begin(std::string topic) {
  monitor_.begin(topic);
  topic_ = std::move(topic);
}

void ExperimentRunner::add(Statement statement, Measurement measured) {
  const double reach = critical_value(miss_probability) * measured.error;
  add_row(std::move(statement), {measured.value, measured.value - reach, measured.value + reach});
}

void ExperimentRunner::add(Statement statement, const Estimate& with_95_percent_interval) {
  const double value = with_95_percent_interval.value;
  const double factor = std::pow(with_95_percent_interval.high / value,
                                 critical_value(miss_probability) / critical_value(0.05));
  add_row(std::move(statement), {value, value / factor, value * factor});
}

void ExperimentRunner::add_exact(Statement statement, double value, double allowance) {
  add_row(std::move(statement), {value, value - allowance, value + allowance});
}

void ExperimentRunner::add_fact(std::string claim, std::string question, bool theory, bool actual) {
  add_exact({std::move(claim), std::move(question) + " (1 is yes)", Relation::equal, theory ? 1.0 : 0.0},
            actual ? 1 : 0, 0);
}

void ExperimentRunner::add_row(Statement statement, Estimate measured) {
  const bool is_true = holds(statement.relation, statement.theory, measured);
  if (!is_true) {
    result_.converged = false;
    result_.warnings.push_back(fmt::format("{}: this fails: {}.", topic_, statement.claim));
  }
  result_.rows.push_back({topic_, std::move(statement.claim), std::move(statement.measure),
                          statement.relation, statement.theory, measured, is_true});
  monitor_.report(1);
}

ChainBatch ExperimentRunner::start(const Model& model, const Chains& chains) {
  const Precision precision =
      chains.in_double ? Precision::full_double : options_.precision.value_or(Precision::mixed);
  const PreparedSampler prepared =
      make_sampler(model, chains.kernel)
          ->prepare({device_, precision, chains.seed, 0, group_chains(default_chain_count).count, monitor_,
                     infinity});
  const BatchShape shape{
      {chains.count, chains.count}, make_layout(model.description(), {}, {}), chains.seed, 0, precision};
  return {device_, prepared.sampler, shape,
          chains.start.empty() ? prepared.starts : std::vector<Start>{chains.start}};
}

TrackedSummary ExperimentRunner::summary(const Model& model, const std::string& kernel,
                                         const std::string& quantity, std::uint32_t steps) {
  ChainBatch chains = start(model, {kernel, default_chain_count / 4, next_seed()});
  const Quantity selected = select_quantities(model.description(), {quantity}).front();
  TrackedSummary actual = summarise(run_window(chains, steps, steps), selected.tracked);
  actual.mean = selected.at(actual.mean);
  for (double* scale : {&actual.sd, &actual.mcse, &actual.sd_error}) *scale *= std::abs(selected.unit);
  return actual;
}

CompareResult ExperimentRunner::compare(const Model& model, CompareOptions options) {
  static_cast<DeviceOptions&>(options) = options_;
  options.seed = next_seed();
  options.chains = options.chains.value_or(default_chain_count);
  options.on_progress = [&](const Progress& progress) { monitor_.report(progress.fraction); };
  CompareResult result = manychain::compare(model, options);
  if (result.is_partial) throw Interrupted();
  return result;
}

ClaimsResult ExperimentRunner::finish() {
  result_.total_seconds = monitor_.seconds();
  return std::move(result_);
}

ClaimsResult claims(const DeviceOptions& options) {
  ExperimentRunner lab(options);
  for (const auto measure : {measure_regression_claims, measure_hmc_claims, measure_ordering_claims,
                             measure_gibbs_claims, measure_randomized_claims, measure_tempering_claims,
                             measure_network_claims, measure_zip_claims, measure_em_claims})
    measure(lab);
  return lab.finish();
}

}  // namespace manychain
