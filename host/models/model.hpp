// A target distribution: its data, its quantities and its modules. It knows no sampler.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/compiler/compiler.hpp"
#include "host/core/monitor.hpp"
#include "host/core/notes.hpp"
#include "host/core/rounding_errors.hpp"
#include "host/models/metric.hpp"
#include "host/runtime/device_sampler.hpp"
#include "manychain/results.hpp"

namespace manychain {

class Archive;

// Its value is offset + unit * the number that the chains track. With none tracked, it is a constant.
struct Quantity {
  std::string name;
  std::optional<std::uint32_t> tracked;
  double offset = 0;
  double unit = 1;  // negative only for the complement of an indicator

  double at(double tracked_value) const { return offset + unit * tracked_value; }
};

// Indicators are tracked after the measured quantities.
bool has_indicators(const std::vector<Quantity>& quantities, std::uint32_t measured_count);

// A sampler's speed, for choosing sizes.
struct CostEstimate {
  std::uint32_t steps_per_sweep = 1;  // the steps in which a chain can change all of its state
  double step_seconds = 0;            // a rough cost of one chain's step on one core
  bool is_independent = false;        // no draw depends on the one before
  bool has_long_warmup = false;       // of many steps for each effective draw, so that few chains are best

  double get_sweep_seconds() const { return step_seconds * steps_per_sweep; }
};

struct ModelDescription {
  std::string name;
  std::string module;  // if it has a built-in one
  InputNotes notes;
  std::vector<Quantity> quantities;
  std::uint32_t measured_count = 0;
  std::uint32_t indicator_count = 0;
  std::uint32_t dimension = 0;                             // of a continuous model's position
  std::vector<std::uint32_t> tracked_index_by_coordinate;  // empty if they are numbered alike
  std::vector<bool>
      is_bounded;  // of each coordinate, whether it is a log or logit; empty for a built-in model
  Precision precision = Precision::mixed;  // unless another is requested
  bool needs_compiler = false;
  bool is_log_concave = false;  // and its metric can be changed
  bool has_all_moments = true;  // of every quantity
  bool splits_rows = false;     // over a GPU's blocks, so that a few chains can fill the card
  double step_seconds = 0;      // of a gradient or a site update, on one core

  std::vector<RoundingErrors> rounding_errors;  // of the first measured quantities, in epsilons
};

// The levels of parallel tempering; see kernels::LadderTables.
struct Ladder {
  std::vector<double> inverse_temperatures;  // empty for any other sampler
  std::vector<double> log_ratio_guesses;
  std::vector<double> reference_means;
  std::vector<double> reference_sds;
  std::vector<double> scales;
  std::vector<double> jump_maps;
  std::vector<double> jump_log_determinants;
  double log_partition_offset = 0;  // the target's log normalizing constant, less the levels' log ratios

  void serialize(Archive& archive);
};

// What gives a state and its sums their meaning. Another build or machine may choose slightly different ones,
// so they are stored with the chains.
struct Coordinates {
  std::vector<double> offsets;  // of the measured quantities
  std::vector<double> units;
  Metric metric{};
  Ladder ladder{};
};

void serialize(Archive& archive, Metric& metric);
void serialize(Archive& archive, Coordinates& coordinates);

// Gives the measured quantities these offsets and units.
void apply_coordinates(const Coordinates& coordinates, std::vector<Quantity>& quantities);

// Something that two runs must share for one to continue the other.
struct Setting {
  std::string name;
  std::string value;
  bool is_option = false;  // then messages show `value`, and spell `name` with format_option
};

// The indicator is 1 if the state's word in `slot`, masked, equals `bits`.
struct IndicatorLocation {
  std::uint32_t slot;
  std::uint32_t mask;
  std::uint32_t bits;
};

// A feature of the model that slows mixing, in sentences. Either may be empty.
struct MixingObstacle {
  std::string cause{};
  std::string remedy{};           // a change to the model, or another method
  bool is_multimodality = false;  // no choice of local sampler helps
};

using kernels::SamplerSet;

class Model {
 public:
  virtual ~Model() = default;

  const ModelDescription& description() const { return description_; }

  // With the identity metric.
  Coordinates get_plain_coordinates() const;

  // Throws InputError if the model has no samplers.
  virtual kernels::Module load_module(const Device& device, Precision precision, SamplerSet samplers) const;

  // To compile the model with a user's sampler.
  virtual ModuleRecipe get_recipe(Precision precision) const;

  // The module's batched evaluation of `uploaded`; nothing if the model has no gradient.
  std::optional<DeviceSampler> load_evaluator(DeviceModel uploaded, const Device& device,
                                              Precision precision) const;

  // Does and caches the costly work that every sampler needs, whatever the device and the seed.
  virtual void precompute(const Monitor& /*monitor*/) const {}

  // A smaller model that runs the same device code, for the self-test; null if this model serves.
  virtual std::unique_ptr<Model> make_self_test_model() const { return nullptr; }

  // Checkpoints hold these, so they must not depend on the build or change in a later release.
  virtual std::vector<Setting> settings() const = 0;

  // The values that define a state, as the user names them. By default, the first `dimension` quantities.
  virtual std::vector<std::string> get_parameter_names() const;

  // Maps finite values of those parameters to a position, or to the values of the free sites. Throws
  // InputError for a value outside the support.
  virtual std::vector<double> unconstrain(std::vector<double> values) const { return values; }

  virtual std::vector<IndicatorLocation> get_indicator_locations() const { return {}; }

  // `tracked` lists the quantities that mix slowly.
  virtual MixingObstacle find_obstacle(const std::vector<std::uint32_t>& /*tracked*/) const { return {}; }

  // Fills in all but the record of the model. Throws InputError unless the model has an optimiser.
  virtual OptimizeResult find_mode(const OptimizeOptions& options) const;

 protected:
  ModelDescription description_;
};

}  // namespace manychain
