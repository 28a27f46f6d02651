// What a run returns. A number that does not exist is NaN.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "manychain/draws.hpp"

namespace manychain {

inline constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

// Something to know about how the input was read, such as the prior or a column's coding.
struct ModelFact {
  std::string label;
  std::string text;
};

// Of the transition matrix of one step of a random scan, or of one sweep of any other.
struct ChainProperties {
  std::uint32_t states = 0;  // of positive probability
  bool stationary = false;
  bool reversible = false;
  bool irreducible = false;
  std::uint32_t period = 0;
  double spectral_gap = no_value;  // for a random scan
};

struct NamedValue {
  std::string name;
  double value = no_value;
};

// Of parallel tempering.
struct Tempering {
  std::vector<double> inverse_temperatures;  // from 1 down to 0
  double barrier = 0;                        // the sum of the swaps' rejection rates
  double round_trips = 0;                    // of all chains, in the recorded steps
  double log_partition = no_value;           // the log of the target's normalising constant
  double log_partition_mcse = no_value;
};

struct KernelRun {
  std::string kernel;  // as it was typed
  std::uint32_t warmup = 0;
  double step_size = no_value;
  double leapfrog_steps = no_value;
  double largest_gradient = no_value;
  std::string integrator{};  // of HMC: leapfrog, rotation or surrogate
  bool is_weighted = false;
  double move_rate = no_value;   // the share of steps that changed the state
  double stuck_rate = no_value;  // the share that a continuous chain took after 10 rejections in a row
  std::uint64_t divergences = 0;
  double tuning_seconds = 0;
  double warmup_seconds = 0;
  double sampling_seconds = 0;
  std::optional<ChainProperties> exact{};
  bool uses_reduced_force = false;  // of HMC
  std::string
      metric{};  // diagonal, low-rank or dense; empty if the chains move in the model's own coordinates
  std::vector<NamedValue> statistics{};  // those that the sampler declares, as means over the steps
  std::uint32_t steps = 0;               // recorded in each chain
  std::uint32_t steps_per_sweep = 1;     // in which a chain can change all of its state
  std::optional<Tempering> tempering{};
};

struct RunRecord {
  std::string model;
  std::vector<ModelFact> facts;
  std::string device;   // cpu or gpu
  std::string backend;  // the instruction set, or the card
  std::string precision;
  std::uint32_t chains = 0;
  std::uint32_t superchains = 0;
  std::uint32_t warmup = 0;  // the longest of any kernel
  std::uint32_t steps = 0;   // of the first kernel
  std::uint64_t seed = 0;
  double sampling_seconds = 0;
  double total_seconds = 0;
  std::vector<KernelRun> kernels;
  std::uint32_t ranks = 1;
  bool is_resumed = false;  // from a checkpoint
};

struct QuantityPlot {
  std::string kernel;
  std::string quantity;
  std::uint32_t spacing = 1;  // the steps between the points of a trace, and between lags
  std::vector<std::vector<double>> traces{};
  std::vector<double> autocorrelation{};  // from lag 0
  double first_bin = 0;                   // its lower edge
  double bin_width = 0;
  std::vector<double> density{};
};

struct Result {
  bool converged = true;    // if false, the warnings say why the numbers are not to be trusted
  bool is_partial = false;  // the run was told to stop
  std::vector<std::string> warnings;
  RunRecord run;
  std::vector<QuantityPlot> plots;
};

struct QuantitySummary {
  std::string name;
  double mean = no_value;
  double sd = no_value;
  double mcse = no_value;
  double ess = no_value;
  double rhat = no_value;
  double q05 = no_value;
  double q50 = no_value;
  double q95 = no_value;
  bool constant = false;           // the same in every draw, and so without ESS or R-hat
  double unseen_bound = no_value;  // if constant: a 95% upper bound on the probability of any other value
  std::string undefined_reason{};  // why the tails leave it without an sd, or without a mean as well
};

struct SampleResult : Result {
  std::uint32_t thin = 1;
  std::vector<QuantitySummary> quantities;
  std::shared_ptr<const Draws> draws;  // if they were asked for
};

// With its 95% interval.
struct Estimate {
  double value = no_value;
  double low = no_value;
  double high = no_value;
};

enum class Finding { undecided, better, worse };
enum class Guarantee { none, no_worse, no_better, equal };

const char* to_string(Finding finding);
const char* to_string(Guarantee guarantee);

struct VarianceRow {
  std::string kernel;
  std::uint32_t thin = 1;
  std::string quantity;
  double mean = no_value;
  double mcse = no_value;
  Estimate variance;             // steps times the across-chain variance of a chain's estimate
  Estimate ratio;                // to the first kernel, unthinned, at equal steps
  Estimate ratio_per_second;     // the same at equal time
  Estimate ratio_at_equal_cost;  // the same, where a step costs 1 and a kept draw the cost of recording
  Finding finding = Finding::undecided;
  Finding finding_per_second = Finding::undecided;
  double autocorrelation_time = no_value;  // the variance over the posterior's: steps per effective draw
  double exact_variance = no_value;
  double exact_asymptotic_variance = no_value;
  Estimate ratio_per_sweep{};  // as `ratio` at equal sweeps, if the kernels' sweeps differ in steps
};

// Whether `better` dominates `worse` in each sense.
struct Ordering {
  std::string better;
  std::string worse;
  bool peskun = false;
  std::optional<bool> efficiency;
};

// A kernel at a stride against the first kernel, unthinned.
struct Conclusion {
  std::string kernel;
  std::uint32_t thin = 1;
  Guarantee guarantee = Guarantee::none;  // on the asymptotic variance per step
  std::string theorem{};
  std::string text{};
};

struct BestStride {
  std::string kernel;
  std::string quantity;
  std::uint32_t thin = 1;
  Estimate ratio;  // to the same kernel unthinned, at equal cost
};

struct CompareResult : Result {
  std::vector<VarianceRow> rows;    // by quantity, then kernel, then stride
  std::vector<Ordering> orderings;  // every ordered pair of random-scan kernels, if there are exact answers
  std::vector<Conclusion> conclusions;
  double record_cost = no_value;
  std::vector<BestStride> best_strides;
};

// What a command that runs no chains says besides its numbers.
struct Calculation {
  bool converged = true;
  std::vector<std::string> warnings;
  std::string model;
  std::vector<ModelFact> facts;
  double total_seconds = 0;
};

struct ExactQuantity {
  std::string name;
  double mean = no_value;
  double at_mode = no_value;
};

struct ExactResult : Calculation {
  double log_partition = no_value;
  double log_probability_of_mode = no_value;
  std::vector<NamedValue> mode;  // a most probable state
  std::vector<ExactQuantity> quantities;
};

struct OptimizeResult : Calculation {
  double log_posterior = no_value;  // up to a constant
  std::uint32_t iterations = 0;
  std::vector<NamedValue> estimates;
};

// A value that is not finite is NaN, and so is the whole gradient where the log density is.
struct EvaluatedPoint {
  std::vector<double> position;
  double log_density = no_value;
  std::vector<double> gradient;
};

struct EvaluateResult : Calculation {
  std::vector<std::string> parameters;  // the name of each coordinate
  std::vector<EvaluatedPoint> points;
};

// How the theory says that a measurement stands to its number.
enum class Relation { equal, below, above, at_most, at_least };

const char* to_string(Relation relation);

struct ClaimRow {
  std::string topic;
  std::string claim;
  std::string measure;  // what the numbers are
  Relation relation = Relation::equal;
  double theory = no_value;
  Estimate measured;  // a sound one misses its interval once in 100,000; an exact one's allows for rounding
  bool holds = false;
};

struct ClaimsResult : Calculation {
  std::vector<ClaimRow> rows;
};

struct DeviceListing {
  std::string device;
  std::string backend;
  bool usable = false;
  std::string detail;
};

}  // namespace manychain
