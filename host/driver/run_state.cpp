#include "host/driver/run_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "host/core/random_source.hpp"
#include "host/core/spelling.hpp"
#include "host/driver/checkpoint.hpp"
#include "host/driver/distributed_store.hpp"

namespace manychain {
namespace {

// A launch that counts indicators or has weights costs about a sweep before its first step.
std::uint32_t choose_first_launch_step_count(const CostEstimate& cost, const ChainBatch& batch) {
  const bool has_setup = batch.get_layout().indicator_count > 0 || batch.get_layout().is_weighted;
  const double step_count =
      std::clamp(0.02 / (cost.step_seconds * batch.get_superchains().chain_count), 1.0, 1e6);
  return std::max(static_cast<std::uint32_t>(step_count), has_setup ? cost.steps_per_sweep : 1);
}

void serialize_phase(Archive& archive, Phase& phase) {
  constexpr std::array<std::string_view, 3> names{"tuning", "warmup", "sampling"};
  const std::string name = archive.exchange("phase", std::string(names.at(std::to_underlying(phase))));
  archive.require(std::ranges::contains(names, name), "phase");
  phase = static_cast<Phase>(std::ranges::find(names, name) - names.begin());
}

// Reading first needs the fields from which the run's chains are created.
void serialize_sampler_run(Archive archive, RunState& state, RunConfig& config, std::size_t index) {
  SamplerRun* run = archive.is_reading() ? nullptr : &state.sampler_runs[index];
  const Coordinates coordinates = archive.exchange("coordinates", run ? run->coordinates : Coordinates());
  const auto superchains =
      archive.exchange("superchains", run ? run->batch.get_superchains() : kernels::Superchains());
  if (run == nullptr) {
    const std::size_t measured_count = config.shape.layout.measured_count;
    archive.require(
        coordinates.offsets.size() == measured_count && coordinates.units.size() == measured_count,
        "coordinates");
    DeviceSampler device_sampler = config.samplers[index]->load(config.device, config.shape.precision);
    device_sampler.model = config.samplers[index]->upload(coordinates, config.device, config.shape.precision);
    run = &state.add_sampler_run(config, device_sampler, coordinates, superchains, {Start()});
    if (state.phase == Phase::sampling) add_draw_spool(config, *run);
  }
  run->serialize(archive);
}

// Without a fixed `step_count`, the stopping rule decides from the recorded steps.
void retarget_sampling(RunState& state, std::optional<std::uint32_t> step_count) {
  if (step_count &&
      std::ranges::max(state.sampler_runs | std::views::transform(&SamplerRun::steps_per_turn)) > 1)
    throw CheckpointMismatch(
        fmt::format("has equal sweeps for its kernels, and {} gives equal steps", format_option("steps")));
  const std::uint32_t recorded_count = std::max(1U, state.get_recorded_turn_count());
  if (step_count && *step_count < recorded_count) {
    throw CheckpointMismatch(fmt::format("has {} steps already, more than {}", recorded_count,
                                         format_option("steps", fmt::to_string(*step_count))));
  }
  for (SamplerRun& run : state.sampler_runs)
    run.target_step_count = step_count.value_or(recorded_count) * run.steps_per_turn;
}

}  // namespace

SamplerRun& RunState::add_sampler_run(RunConfig& config, const DeviceSampler& device_sampler,
                                      Coordinates coordinates, kernels::Superchains superchains,
                                      const std::vector<Start>& starts) {
  const auto index = static_cast<std::uint32_t>(sampler_runs.size());
  const SamplerPointer& sampler = config.samplers[index];
  apply_coordinates(coordinates, config.quantities);
  BatchShape shape = config.shape;
  shape.superchains = superchains;
  shape.stream = get_stream_id(StreamPurpose::chains, index);
  StoreFactory make_store;
  if (config.is_distributed()) {
    make_store = [&](const auto&... arguments) {
      return make_distributed_store(*config.options.ranks, {*sampler, coordinates}, arguments...);
    };
  }
  ChainBatch batch(config.device, device_sampler, shape, starts, make_store);
  const CostEstimate& cost = sampler->get_traits().cost;
  const std::uint32_t launch_step_count = choose_first_launch_step_count(cost, batch);
  SamplerRun& run = sampler_runs.emplace_back(
      std::move(batch), launch_step_count, make_window(config.model, shape.precision, cost), sampler,
      std::move(coordinates),
      config.model.load_evaluator(device_sampler.model, config.device, shape.precision));
  run.steps_per_turn = config.get_steps_per_turn(index);
  return run;
}

std::uint32_t RunState::get_recorded_turn_count() const {
  std::uint32_t turn_count = 0;
  for (const SamplerRun& run : sampler_runs)
    turn_count = std::max(turn_count, run.batch.get_recorded_step_count() / run.steps_per_turn);
  return turn_count;
}

void RunState::serialize(Archive& archive, RunConfig& config) {
  const RunSettings saved = archive.exchange("settings", settings);
  if (archive.is_reading()) adopt_saved_settings(saved, settings, config);
  serialize_phase(archive, phase);
  Archive runs = archive.get_child("sampler_runs");
  const std::size_t run_count = runs.exchange_item_count(sampler_runs.size());
  const std::size_t min_run_count = phase == Phase::sampling ? config.samplers.size() : 1;
  runs.require(run_count >= min_run_count &&
               run_count + (phase == Phase::tuning ? 1 : 0) <= config.samplers.size());
  for (std::size_t index = 0; index < run_count; ++index) {
    serialize_sampler_run(runs.get_item(index), *this, config, index);
    if (saved.backend != settings.backend) sampler_runs[index].batch.invalidate_cache();
  }
  if (phase == Phase::sampling && saved.step_count != settings.step_count)
    retarget_sampling(*this, settings.step_count);
}

void add_draw_spool(const RunConfig& config, SamplerRun& run) {
  if (!config.request.draws || run.draws) return;
  const DrawRequest request{*config.request.draws, config.options.checkpoint, config.request.strides.front(),
                            config.quantities, config.model.get_indicator_locations()};
  run.draws = std::make_shared<DrawSpool>(request, run.batch);
}

}  // namespace manychain
