#include "host/driver/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <random>
#include <ranges>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/runtime/discovery.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

void require_range(const char* option, std::optional<std::uint32_t> value, std::uint32_t min_value,
                   std::uint32_t max_value) {
  if (value && (*value < min_value || *value > max_value)) {
    throw InputError(
        fmt::format("{} must be from {} to {}, not {}", format_option(option), min_value, max_value, *value));
  }
}

}  // namespace

void check_options(const RunOptions& options) {
  require_range("chains", options.chains, 2, max_chain_count);
  require_range("warmup", options.warmup, 0, max_run_step_count);
  require_range("steps", options.steps, 1, max_run_step_count);
  choose_thread_count(options.threads);
  if (options.time_limit && !(*options.time_limit > 0))
    throw InputError(format_option("time_limit") + " must be a positive number of seconds");
  if (options.device_memory && !(*options.device_memory > 0))
    throw InputError(format_option("device_memory") + " must be a positive number of MB");
  if (options.checkpoint_every && !(*options.checkpoint_every >= 0))
    throw InputError(format_option("checkpoint_every") + " must be a number of seconds, from 0");
  if (options.checkpoint_every && !options.checkpoint)
    throw InputError(format_option("checkpoint_every") + " needs " + format_option("checkpoint"));
}

std::vector<SamplerPointer> make_samplers(const Model& model, const RunOptions& options,
                                          std::vector<std::string> texts, const Monitor& monitor) {
  const Device cpu = open_cpu(options.instruction_set, {});
  if (texts.empty()) texts = list_default_comparison(model, cpu);
  std::vector<SamplerPointer> samplers;
  samplers.reserve(texts.size());
  for (const std::string& text : texts) samplers.push_back(make_sampler(model, text, cpu, monitor));
  return samplers;
}

std::vector<Quantity> select_quantities(const ModelDescription& model,
                                        const std::vector<std::string>& names) {
  if (names.empty()) return model.quantities;
  std::map<std::string_view, const Quantity*> by_name;
  for (const Quantity& quantity : model.quantities) by_name.emplace(quantity.name, &quantity);
  std::vector<Quantity> selected;
  for (const std::string& name : names) {
    if (!by_name.contains(name)) {
      const auto choices =
          std::ranges::to<std::vector>(std::views::transform(model.quantities, &Quantity::name));
      throw InputError(describe_unknown_name("quantity", name, choices));
    }
    selected.push_back(*by_name[name]);
  }
  return selected;
}

kernels::SumLayout make_layout(const ModelDescription& model, const std::vector<std::uint32_t>& strides,
                               std::optional<std::uint32_t> steps) {
  kernels::SumLayout layout{.measured_count = model.measured_count, .indicator_count = model.indicator_count};
  for (const std::uint32_t stride : strides) {
    require_range("thin", stride, 1, max_run_step_count);
    if (steps && stride > *steps) {
      throw InputError(fmt::format("{} keeps no draw of {} steps; raise {}",
                                   format_option("thin", fmt::to_string(stride)), *steps,
                                   format_option("steps")));
    }
    if (std::ranges::count(strides, stride) > 1)
      throw InputError(fmt::format("{} lists {} twice", format_option("thin"), stride));
    if (stride == 1) continue;
    if (layout.stride_count == kernels::SumLayout::max_stride_count) {
      throw InputError(fmt::format("{} takes at most {} strides besides 1", format_option("thin"),
                                   layout.stride_count - 1));
    }
    layout.strides[layout.stride_count++] = stride;
  }
  return layout;
}

double get_time_limit(const RunOptions& options) {
  return options.time_limit.value_or(options.steps ? infinity : default_budget_seconds);
}

Device apply_memory_limit(Device device, const RunOptions& options) {
  const auto available_bytes = static_cast<double>(device.memory_bytes);
  device.memory_bytes =
      static_cast<std::size_t>(std::min(available_bytes, 1e6 * options.device_memory.value_or(infinity)));
  return device;
}

kernels::Superchains group_chains(std::uint32_t chain_count) {
  if (chain_count >= 512) return {chain_count, 128};
  if (chain_count >= 128) return {chain_count, 64};
  return {chain_count, chain_count >= 64 ? chain_count / 2 : chain_count};
}

std::uint64_t draw_seed() { return std::random_device()(); }

}  // namespace manychain
