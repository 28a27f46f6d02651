// Runs the experiments behind the claims, and keeps their rows.
#pragma once

#include <cmath>

#include "host/diagnostics/summary.hpp"
#include "host/driver/sampler_run.hpp"
#include "manychain/manychain.hpp"

namespace manychain {

struct Measurement {
  double value;
  double error;  // a standard error

  friend Measurement operator-(Measurement a, Measurement b) {
    return {a.value - b.value, std::hypot(a.error, b.error)};
  }
};

// Of function(chain) over independent chains.
template <class Function>
Measurement mean_over(std::size_t chains, Function function) {
  Values values(chains);
  for (std::size_t chain = 0; chain < chains; ++chain) values[chain] = function(chain);
  const auto count = static_cast<double>(chains);
  return {values.sum() / count, compute_standard_error(values, Values(1 / count, chains))};
}

struct Statement {
  std::string claim;
  std::string measure;
  Relation relation;
  double theory;
};

class ExperimentRunner {
 public:
  explicit ExperimentRunner(const DeviceOptions& options);

  void begin(std::string topic);
  void note(ModelFact fact) { result_.facts.push_back(std::move(fact)); }

  void add(Statement statement, Measurement measured);
  void add(Statement statement, const Estimate& with_95_percent_interval);
  void add_exact(Statement statement, double value, double allowance);
  void add_fact(std::string claim, std::string question, bool theory, bool found);

  // No two experiments that take their seeds from here share a random number.
  std::uint64_t next_seed() { return seed_++; }

  struct Chains {
    std::string kernel;
    std::uint32_t count;
    std::uint64_t seed;
    Start start{};  // by default the model's own
    bool in_double = false;
  };

  // Each chain is a superchain of its own.
  ChainBatch start(const Model& model, const Chains& chains);

  // In the quantity's units, after a warm-up of as many steps.
  TrackedSummary summary(const Model& model, const std::string& kernel, const std::string& quantity,
                         std::uint32_t steps);

  // Fills in the device, the seed and, unless they are given, the chains.
  CompareResult compare(const Model& model, CompareOptions options);

  const Monitor& monitor() const { return monitor_; }
  ClaimsResult finish();

 private:
  void add_row(Statement statement, Estimate measured);

  DeviceOptions options_;
  Monitor monitor_;
  Device device_;
  std::uint64_t seed_;
  std::string topic_;
  ClaimsResult result_;
};

void measure_regression_claims(ExperimentRunner& lab);
void measure_hmc_claims(ExperimentRunner& lab);
void measure_ordering_claims(ExperimentRunner& lab);
void measure_gibbs_claims(ExperimentRunner& lab);
void measure_randomized_claims(ExperimentRunner& lab);
void measure_tempering_claims(ExperimentRunner& lab);
void measure_network_claims(ExperimentRunner& lab);
void measure_zip_claims(ExperimentRunner& lab);
void measure_em_claims(ExperimentRunner& lab);

}  // namespace manychain
