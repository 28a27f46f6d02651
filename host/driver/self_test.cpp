#include "host/driver/self_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/core/quantiles.hpp"
#include "host/driver/settings.hpp"
#include "host/runtime/chain_batch.hpp"
#include "host/runtime/discovery.hpp"
#include "host/runtime/local_store.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t tested_chain_count = 64;
constexpr std::uint32_t discrete_start_count = 8;  // each may take a search
constexpr std::uint64_t self_test_seed = 1;        // so that the outcome does not vary from run to run
constexpr std::uint32_t min_step_count = 4;
constexpr std::uint32_t max_step_count = 64;

// Rounding may flip an accept decision or a draw, after which that chain differs by any amount.
constexpr std::uint32_t max_mismatch_count = tested_chain_count / 4;
constexpr double float_tolerance = 2e-3;

// A continuous model also runs on the CPU from starts that are moved by this fraction. Values that then
// change are ill-conditioned, and raise the number of mismatches that is allowed.
constexpr double start_perturbation = 2e-5;

// In sds of a sign test. Of 64 mismatches, 59 must lie on one side, which has a probability of 1e-12.
constexpr double max_sign_imbalance = 6.5;

// What one device computed, with a row for each chain.
struct Observation {
  const char* name;
  ChainTable values{};
  std::optional<std::uint32_t> log_density_slot{};  // whose values are defined only up to a constant
  bool matches_by_chain = true;                     // and not only in distribution
};

// An observation whose values are still on the device, so that several share one wait.
struct PendingObservation {
  Observation observation;
  std::move_only_function<ChainTable()> get_values;
};

std::vector<Observation> wait_for_observations(std::vector<PendingObservation> pending) {
  std::vector<Observation> observations;
  for (auto& [observation, get_values] : pending) {
    observation.values = get_values();
    observations.push_back(std::move(observation));
  }
  return observations;
}

struct Mismatches {
  std::uint32_t count = 0;
  int sign_sum = 0;  // of actual - expected, where a NaN counts as positive
};

// Of those that are finite; 0 if none is.
double compute_finite_median(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return values.empty() ? 0 : compute_median(std::move(values));
}

// The tolerance is relative to a value's size and to the spread of the values. Values that are not finite
// match.
Mismatches find_mismatches(std::span<const double> expected, std::span<const double> actual, double tolerance,
                           bool ignores_constant) {
  const auto compute_median = [&](auto get_value) {
    std::vector<double> values(expected.size());
    for (std::size_t chain = 0; chain < values.size(); ++chain) values[chain] = get_value(chain);
    return compute_finite_median(std::move(values));
  };
  const double centre = compute_median([&](std::size_t chain) { return expected[chain]; });
  const double spread = compute_median([&](std::size_t chain) { return std::abs(expected[chain] - centre); });
  const double origin = ignores_constant ? centre : 0;
  const double offset =
      ignores_constant ? compute_median([&](std::size_t chain) { return actual[chain] - expected[chain]; })
                       : 0;
  Mismatches mismatches;
  for (std::size_t chain = 0; chain < expected.size(); ++chain) {
    const double bound = tolerance * (1 + spread + std::abs(expected[chain] - origin));
    const bool matches = std::isfinite(expected[chain])
                             ? std::abs(actual[chain] - offset - expected[chain]) <= bound
                             : !std::isfinite(actual[chain]);
    if (matches) continue;
    ++mismatches.count;
    mismatches.sign_sum += actual[chain] - offset < expected[chain] ? -1 : 1;
  }
  return mismatches;
}

// The quorum is for each slot, since in a large model rounding flips some draw of nearly every chain.
void require_match(const Observation& expected, const Observation& perturbed, const Observation& actual) {
  if (actual.values.get_slot_count() != expected.values.get_slot_count()) {
    throw GpuError(fmt::format("its {} have {} slots, and the CPU's have {}", expected.name,
                               actual.values.get_slot_count(), expected.values.get_slot_count()));
  }
  for (std::uint32_t slot = 0; slot < expected.values.get_slot_count(); ++slot) {
    const std::span<const double> column = expected.values.column(slot);
    if (std::ranges::equal(column, actual.values.column(slot))) continue;
    const bool is_log_density = slot == expected.log_density_slot;
    const auto [count, sign_sum] =
        find_mismatches(column, actual.values.column(slot), float_tolerance, is_log_density);
    const Mismatches ill_conditioned =
        find_mismatches(column, perturbed.values.column(slot), float_tolerance / 4, is_log_density);
    if (count <= max_mismatch_count + 2 * ill_conditioned.count) continue;
    if (!expected.matches_by_chain && std::abs(sign_sum) <= max_sign_imbalance * std::sqrt(count)) continue;
    throw GpuError(fmt::format("its {} differ from the CPU's in {} of {} chains, at slot {}", expected.name,
                               count, tested_chain_count, slot));
  }
}

class SelfTest {
 public:
  SelfTest(const Model& model, const SamplerSpec& spec, const BatchShape& run_shape,
           const RunOptions& options)
      : model_(model), sampler_(make_sampler(model, spec.text)), shape_(run_shape), options_(options) {
    const std::uint32_t shard_count = (run_shape.superchains.chain_count - 1) / tested_chain_count + 1;
    shape_.superchains = {shard_count * tested_chain_count, shard_count};
    shape_.seed = self_test_seed;
    shape_.layout.measured_count = model.description().measured_count;
    if (shape_.layout.indicator_count > 0)
      shape_.layout.indicator_count = model.description().indicator_count;
    // Short strides keep draws within the few steps.
    for (std::uint32_t i = 0; i < shape_.layout.stride_count; ++i) shape_.layout.strides[i] = i + 1;
  }

  bool is_continuous() const { return model_.description().dimension > 0; }

  PreparedSampler prepare(const Device& device) const {
    Monitor monitor({.stop = options_.stop});
    return sampler_->prepare({.device = device,
                              .precision = shape_.precision,
                              .seed = shape_.seed,
                              .sampler_index = 0,
                              .superchain_count = is_continuous() ? tested_chain_count : discrete_start_count,
                              .monitor = monitor,
                              .deadline = options_.time_limit.value_or(default_budget_seconds),
                              .skips_adaptation = true});
  }

  // From the starts times `start_factor`.
  std::vector<PendingObservation> enqueue_observations(const Device& device, const PreparedSampler& prepared,
                                                       double start_factor = 1) const {
    ChainTable starts(tested_chain_count, prepared.starts.front().size());
    for (std::size_t chain = 0; chain < starts.get_chain_count(); ++chain) {
      for (std::size_t slot = 0; slot < starts.get_slot_count(); ++slot)
        starts(chain, slot) = start_factor * prepared.starts[chain % prepared.starts.size()][slot];
    }
    std::vector<PendingObservation> observations;
    const auto observe_starts = [&](const char* name, const DeviceSampler& sampler) {
      ChainBatch batch = create_batch(device, sampler, starts);
      batch.launch(0);
      observations.push_back(enqueue_read(name, batch, Part::state));
    };
    if (const auto evaluator = model_.load_evaluator(prepared.sampler.model, device, shape_.precision))
      observe_starts("log densities and gradients", *evaluator);
    const bool paths_differ = !sampler_->get_traits().has_portable_paths;
    if (paths_differ) observe_starts("weights", prepared.sampler);

    ChainBatch batch = create_batch(device, prepared.sampler, starts);
    const std::uint32_t step_count =
        std::clamp(2 * sampler_->get_traits().cost.steps_per_sweep, min_step_count, max_step_count);
    // A draw before the last step goes through the kernel's draw buffer.
    const kernels::DrawBuffer buffer{
        .spacing = step_count - 1,
        .sum_slot_count = kernels::SumLayout::diagnostic_slot_count,
        .first_state_slot = batch.get_first_measured_slot(),
        .state_slot_count = batch.get_observed_slot_count() - batch.get_first_measured_slot(),
        .kept_chain_count = tested_chain_count};
    Future<LaunchResult> launch = batch.launch(step_count, {buffer});
    for (const auto& [name, part] : {std::pair{"states", Part::state}, {"sums", Part::sums}})
      observations.emplace_back(enqueue_read(name, batch, part)).observation.matches_by_chain = !paths_differ;
    observations.push_back({{.name = "draws", .matches_by_chain = !paths_differ},
                            [launch = std::move(launch)] mutable { return launch.get().draws[0]; }});
    return observations;
  }

 private:
  // A GPU's launch is planned for all of the run's chains, of which only the first shard exists.
  ChainBatch create_batch(const Device& device, const DeviceSampler& sampler,
                          const ChainTable& starts) const {
    BatchShape shape = shape_;
    if (!device.is_gpu) shape.superchains = {tested_chain_count, 1};
    ChainBatch batch(device, sampler, shape, {Start()}, [&](const auto&... arguments) {
      return std::make_unique<LocalStore>(arguments..., Shard{0, shape.superchains.count});
    });
    batch.set_states(starts);
    return batch;
  }

  static PendingObservation enqueue_read(const char* name, const ChainBatch& batch, Part part) {
    const bool is_state = part == Part::state;
    Observation observation{.name = name};
    if (is_state && batch.get_state_layout().has_log_density)
      observation.log_density_slot = batch.get_state_layout().log_density_slot;
    const Selection selection{part,
                              0,
                              is_state ? batch.get_state_slot_count() : batch.get_layout().slot_count(),
                              {0, tested_chain_count}};
    return {observation, [values = batch.enqueue_read(selection)] mutable { return values.get(); }};
  }

  const Model& model_;
  SamplerPointer sampler_;
  BatchShape shape_;
  const RunOptions& options_;
};

}  // namespace

void run_self_test(const Model& model, const SamplerSpec& spec, const Device& gpu,
                   const BatchShape& run_shape, const RunOptions& options) {
  const std::unique_ptr<Model> stand_in = model.make_self_test_model();
  const SelfTest test(stand_in ? *stand_in : model, spec, run_shape, options);

  // An error on the CPU is the input's, and passes unchanged.
  Device cpu = open_cpu({}, {});
  cpu.workers = gpu.workers;
  const PreparedSampler reference = test.prepare(cpu);
  const std::vector<Observation> expected = wait_for_observations(test.enqueue_observations(cpu, reference));
  const std::vector<Observation> perturbed =
      test.is_continuous()
          ? wait_for_observations(test.enqueue_observations(cpu, reference, 1 - start_perturbation))
          : expected;
  try {
    const PreparedSampler prepared = test.prepare(gpu);
    std::vector<PendingObservation> pending = test.enqueue_observations(gpu, prepared);
    // The few chains of a pilot split their rows over blocks, even where the run's do not.
    BatchShape pilot_shape = run_shape;
    pilot_shape.superchains = {tested_chain_count, 1};
    if (model.description().splits_rows && run_shape.superchains.chain_count > tested_chain_count) {
      const SelfTest pilot_test(stand_in ? *stand_in : model, spec, pilot_shape, options);
      std::ranges::move(pilot_test.enqueue_observations(gpu, prepared), std::back_inserter(pending));
    }
    const std::vector<Observation> actual = wait_for_observations(std::move(pending));
    for (std::size_t i = 0; i < actual.size(); ++i)
      require_match(expected[i % expected.size()], perturbed[i % expected.size()], actual[i]);
  } catch (const Interrupted&) {
    throw;
  } catch (const CompileError& error) {
    throw GpuError(fmt::format("with nvcc, {}", error.what()), true);
  } catch (const std::runtime_error& error) {
    throw GpuError(fmt::format("the kernel {} failed its self-test: {}", spec.text, error.what()));
  }
}

}  // namespace manychain
