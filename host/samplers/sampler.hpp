// The host's side of a sampler: one entry of a model's module, with the user's options.
#pragma once

#include "host/models/model.hpp"
#include "host/samplers/sampler_spec.hpp"

namespace manychain {

struct Preparation {
  const Device& device;
  Precision precision;
  std::uint64_t seed;
  std::uint32_t sampler_index;  // in a comparison
  std::uint32_t superchain_count;
  Monitor& monitor;
  double deadline;
  bool may_retry = false;  // parameters under which chains stall can be withdrawn early, and at little cost
  bool skips_adaptation = false;  // short fixed steps replace the pilot, so that all devices get one sampler
};

struct PreparedSampler {
  DeviceSampler sampler;
  std::vector<Start> starts;  // one for each superchain
  Coordinates coordinates;
};

struct SamplerTraits {
  CostEstimate cost{};
  bool is_time_homogeneous = true;    // every step has the same transition kernel
  bool is_step_size_adapted = false;  // so halve_step_size may change it
  bool updates_many_sites = false;    // of a discrete model, in one step
  bool is_whitened = true;  // its coordinates are those of ContinuousModel::whiten, and not the model's own
  bool has_portable_paths = true;         // given the random numbers, all backends make the same moves
  bool may_mix_only_by_swaps = false;     // then every replica of its ladder must make round trips
  bool has_exact_gradient_cache = false;  // the gradient check need not evaluate the draws again

  // Samplers with equal ones differ only in their rule, so the orderings in the registry hold between them.
  std::optional<std::string> ordering_family{};
};

struct SamplerArguments {
  const Model& model;
  const SamplerSpec& spec;
  const kernels::SamplerEntry& entry;  // of a CPU's module
  OptionReader& options;
  const Device& cpu;
  const Monitor& monitor;
  bool is_inner = false;  // of a ladder
};

// It depends on no device, and refers to its model, which must outlive it.
class Sampler {
 public:
  explicit Sampler(const SamplerArguments& arguments);
  virtual ~Sampler() = default;

  const Model& get_model() const { return model_; }
  const SamplerSpec& get_spec() const { return spec_; }
  const kernels::SamplerEntry& get_entry() const { return entry_; }
  const SamplerTraits& get_traits() const { return traits_; }

  // With no model data and no parameters. It compiles a module if there is none yet.
  DeviceSampler load(const Device& device, Precision precision) const;

  // Of the user's headers that the sampler is built from; empty if there are none.
  std::string compute_code_digest(const Device& device, Precision precision) const;

  // Adapts what the user has not fixed, and draws the starts.
  virtual PreparedSampler prepare(const Preparation& preparation) const = 0;

  // The start of a chain at `point`, which is a result of Model::unconstrain.
  virtual Start make_start(const std::vector<double>& point, const Coordinates& /*coordinates*/) const {
    return point;
  }

  // For chains that were prepared earlier or elsewhere.
  virtual DeviceModel upload(const Coordinates& coordinates, const Device& device,
                             Precision precision) const = 0;

  // The response to stalled or divergent chains, if the step size is adapted.
  virtual SamplerParameters halve_step_size(const SamplerParameters& parameters) const { return parameters; }

  // Parameters with a quarter of the step size and the same trajectory length, under which an unstable
  // integrator diverges less often. Nothing if the sampler has no integrator.
  virtual std::optional<SamplerParameters> get_probe_parameters(
      const SamplerParameters& /*parameters*/) const {
    return std::nullopt;
  }

  virtual void report_parameters(const SamplerParameters& parameters, KernelRun& run) const;

  // What is likely to slow the mixing of the `tracked` quantities, and what to try; empty if nothing stands
  // out.
  virtual std::string explain_slow_mixing(const std::vector<std::uint32_t>& tracked) const;

 protected:
  SamplerTraits traits_;

 private:
  const Model& model_;
  SamplerSpec spec_;
  const kernels::SamplerEntry& entry_;
};

using SamplerPointer = std::shared_ptr<const Sampler>;

// The option of tempered Gibbs.
kernels::TemperingParameters read_tempering(OptionReader& options);

// The entry that the registry lists as `name`, with no model data and no parameters.
DeviceSampler load_sampler(const Model& model, std::string_view name, const Device& device,
                           Precision precision);

// The model with a user's header, or a ladder around it, as its one sampler.
kernels::Module load_user_sampler(const Model& model, const SamplerSpec& spec, const Device& device,
                                  Precision precision);

}  // namespace manychain
