#include "host/driver/run_config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/spelling.hpp"
#include "host/driver/distributed_store.hpp"
#include "host/driver/self_test.hpp"
#include "host/driver/settings.hpp"
#include "host/models/initial_points.hpp"
#include "host/runtime/discovery.hpp"
#include "host/runtime/local_store.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t min_gpu_chain_count = 128;  // 32 chains occupy only one multiprocessor

double estimate_core_seconds(const RunConfig& config, const CostEstimate& cost) {
  const RunOptions& options = config.options;
  const ChainDemand& demand = config.request.demand;
  const double chain_count = options.chains.value_or(choose_default_chain_count(cost, demand, Device()));
  const double sampling_step_count =
      options.steps ? chain_count * *options.steps : demand.expected_sweeps * cost.steps_per_sweep;
  const double warmup_step_count =
      chain_count * (options.warmup ? *options.warmup : 20.0 * cost.steps_per_sweep);
  return (sampling_step_count + warmup_step_count) * cost.step_seconds;
}

// Sets the sampler and the chain count, where their defaults depend on `device`.
void apply_device_defaults(RunConfig& config, const Device& device, const CostEstimate& slowest_cost) {
  if (const std::optional<DefaultSampler>& chosen = config.default_sampler;
      chosen && chosen->gpu_text != chosen->text)
    config.samplers =
        make_samplers(config.model, config.options, {device.is_gpu ? chosen->gpu_text : chosen->text});
  const auto bytes_per_chain =
      static_cast<double>(config.samplers.size() * config.shape.layout.slot_count() * sizeof(double));
  const double max_default_bytes = static_cast<double>(get_unshared_memory_bytes(device)) / 4;
  std::uint32_t chain_count =
      config.options.chains.value_or(choose_default_chain_count(slowest_cost, config.request.demand, device));
  while (!config.options.chains && chain_count > min_default_chain_count &&
         chain_count * bytes_per_chain > max_default_bytes)
    chain_count /= 2;
  check_host_memory(chain_count * bytes_per_chain / config.get_rank_count(), chain_count);
  config.shape.superchains = group_chains(chain_count);
}

bool can_use_gpu(const RunConfig& config) {
  const ModelDescription& model = config.model.description();
  const bool needs_compiler =
      model.needs_compiler || std::ranges::any_of(config.samplers, [](const SamplerPointer& sampler) {
        return sampler->get_spec().find_header().has_value();
      });
  const bool has_enough_chains =
      model.splits_rows || config.options.chains.value_or(min_gpu_chain_count) >= min_gpu_chain_count;
  return has_enough_chains && (!needs_compiler || can_compile_for({.is_gpu = true}));
}

void test_gpu(RunConfig& config, const Device& gpu) {
  try {
    const Monitor monitor(config.options, config.deadline, config.setup_seconds);
    monitor.check();
    config.model.precompute(monitor);
    config.setup_seconds = monitor.seconds();
    for (const SamplerPointer& sampler : config.samplers)
      run_self_test(config.model, sampler->get_spec(), gpu, config.shape, config.options);
  } catch (const TimeLimitExceeded&) {
    config.setup_timeout = std::current_exception();
    return;
  }
  if (config.is_distributed())
    run_self_test_on_followers(*config.options.ranks, config.samplers, config.shape);
}

void choose_device_and_chains(RunConfig& config) {
  double core_seconds = 0;
  bool needs_diagnostics = false;
  CostEstimate slowest_cost = config.samplers.front()->get_traits().cost;
  for (const SamplerPointer& sampler : config.samplers) {
    const CostEstimate& cost = sampler->get_traits().cost;
    core_seconds += estimate_core_seconds(config, cost);
    if (cost.get_sweep_seconds() > slowest_cost.get_sweep_seconds()) slowest_cost = cost;
    needs_diagnostics = needs_diagnostics || !cost.is_independent;
  }
  if (!needs_diagnostics && !has_indicators(config.quantities, config.shape.layout.measured_count))
    config.shape.layout.indicator_count = 0;
  const auto check_gpu = [&](const Device& gpu) {
    apply_device_defaults(config, gpu, slowest_cost);
    test_gpu(config, gpu);
  };
  const Device device = choose_device(config.options, can_use_gpu(config) ? core_seconds : 0, check_gpu,
                                      config.device_warnings);
  apply_device_defaults(config, device, slowest_cost);
  config.device = apply_memory_limit(device, config.options);
}

void choose_samplers(RunConfig& config, std::optional<DefaultSampler> saved_default) {
  const RunOptions& options = config.options;
  if (config.request.has_default_sampler) {
    Monitor monitor(options, config.deadline);
    config.default_sampler = std::move(saved_default);
    if (!config.default_sampler) {
      config.default_sampler = choose_default_sampler(
          {config.model, config.shape.seed, options.time_limit.value_or(default_budget_seconds), monitor},
          open_cpu(options.instruction_set, options.threads), config.shape.precision,
          config.request.demand.expected_sweeps / 3);
    }
    config.request.samplers = {config.default_sampler->text};
    config.setup_seconds = monitor.seconds();
  }
  // Planning counts against the time limit, unless a header is compiled meanwhile.
  const bool is_timed = std::ranges::none_of(config.request.samplers, [](const std::string& text) {
    return SamplerSpec(text).find_header().has_value();
  });
  const Monitor monitor({.stop = options.stop}, is_timed ? config.deadline : infinity, config.setup_seconds);
  config.samplers = make_samplers(config.model, options, config.request.samplers, monitor);
  if (is_timed) config.setup_seconds = monitor.seconds();
  // Draws less than a sweep apart are nearly identical.
  const Sampler& first = *config.samplers.front();
  if (config.request.has_default_stride && config.request.draws && !options.steps &&
      !first.get_traits().updates_many_sites)
    config.request.strides = {first.get_traits().cost.steps_per_sweep};
}

}  // namespace

std::uint32_t RunConfig::get_steps_per_turn(std::size_t sampler_index) const {
  const auto updates_many_sites = [](const SamplerPointer& sampler) {
    return sampler->get_traits().updates_many_sites;
  };
  const bool counts_sweeps =
      samplers.size() > 1 && !options.steps && std::ranges::any_of(samplers, updates_many_sites);
  return counts_sweeps ? samplers[sampler_index]->get_traits().cost.steps_per_sweep : 1;
}

std::vector<Start> RunConfig::make_starts(const Sampler& sampler, const Coordinates& coordinates,
                                          std::uint32_t batch_chain_count) const {
  const std::size_t chain_count = shape.superchains.chain_count;
  if (initial_points.size() > chain_count) {
    throw InputError(fmt::format("{} has {} starts, but there are only {} chains; raise {}",
                                 format_option("init"), initial_points.size(), chain_count,
                                 format_option("chains")));
  }
  std::vector<Start> starts;
  starts.reserve(initial_points.size());
  for (const std::vector<double>& point : initial_points)
    starts.push_back(sampler.make_start(point, coordinates));
  if (batch_chain_count == chain_count) return starts;
  std::vector<Start> batch_starts;
  for (std::size_t chain = 0; chain < batch_chain_count; ++chain) {
    const std::size_t reported_chain = std::min(chain / (batch_chain_count / chain_count), chain_count - 1);
    batch_starts.push_back(starts[reported_chain * starts.size() / chain_count]);
  }
  return batch_starts;
}

RunConfig configure_run(const Model& model, const RunOptions& options, RunRequest request,
                        std::optional<DefaultSampler> saved_default) {
  check_options(options);
  RunConfig config{model, options, std::move(request), get_time_limit(options)};
  config.quantities = select_quantities(model.description(), options.quantities);
  config.shape.seed = options.seed ? *options.seed : draw_seed();
  config.shape.precision = options.precision.value_or(model.description().precision);
  config.initial_points = convert_initial_points(model, options.init);
  choose_samplers(config, std::move(saved_default));
  config.shape.layout = make_layout(model.description(), config.request.strides, options.steps);
  config.shape.concurrent_batch_count = static_cast<std::uint32_t>(config.samplers.size());
  choose_device_and_chains(config);
  // Compiles now, because the time limit excludes compilation.
  for (const SamplerPointer& sampler : config.samplers) sampler->load(config.device, config.shape.precision);
  return config;
}

}  // namespace manychain
