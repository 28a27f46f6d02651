#include "host/driver/run_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "host/core/digest.hpp"
#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/driver/settings.hpp"

namespace manychain {
namespace {

std::string format_optional(std::optional<std::uint32_t> value) {
  return value ? fmt::to_string(*value) : "";
}

template <class List>
std::string join_with_commas(const List& items) {
  return fmt::to_string(fmt::join(items, ","));
}

std::optional<std::string> compute_init_digest(const std::vector<ModelData>& init) {
  if (init.empty()) return std::nullopt;
  Digest values;
  for (const ModelData& data : init) {
    for (const auto& [name, array] : data) values.add(name).add("=").add_all(array.values);
  }
  return values.hex();
}

std::string get_saved_model_name(const ModelDescription& model) {
  return model.needs_compiler ? "FILE.hpp" : model.name;
}

void require_same_name(std::string_view kind, const std::string& saved, const std::string& current) {
  if (saved != current)
    throw CheckpointMismatch(fmt::format("is from the {} {}, not {}", kind, saved, current));
}

void require_same_option(std::string_view name, const std::string& saved, const std::string& current) {
  if (saved == current) return;
  const auto describe = [&](const std::string& value) {
    return value.empty() ? "no " + format_option(name) : format_option(name, quote(value));
  };
  throw CheckpointMismatch(
      fmt::format("is from a run with {}, and this one has {}", describe(saved), describe(current)));
}

[[noreturn]] void throw_different_input(const std::string& name) {
  throw CheckpointMismatch("is from a run with different " + name);
}

// The set of names may itself depend on the model's options. A setting that one side lacks was not given.
void require_same_model_settings(std::map<std::string, std::string> saved, const Model& model) {
  for (const Setting& setting : model.settings()) {
    const std::string saved_value = std::exchange(saved[setting.name], "");
    if (setting.is_option) require_same_option(setting.name, saved_value, setting.value);
    if (saved_value != setting.value) throw_different_input(setting.name);
  }
  for (const auto& [name, value] : saved) {
    if (!value.empty()) throw_different_input(name);
  }
}

}  // namespace

void RunSettings::serialize(Archive& archive) {
  archive("command", command);
  archive("model", model);
  archive("model_settings", model_settings);
  archive("samplers", samplers);
  archive("precision", precision);
  archive("code_digest", code_digest);
  archive("init_digest", init_digest);
  archive("warmup", warmup);
  archive("quantities", quantities);
  archive("draws", draws);
  archive("draws_chains", draws_chains);
  archive("strides", strides);
  archive("seed", seed);
  archive("superchains", superchains);
  archive("backend", backend);
  archive("step_count", step_count);
  archive.serialize_optional("is_sampler_named", is_sampler_named);
  archive.serialize_optional("default_reason", default_reason);
}

RunSettings compute_run_settings(const RunConfig& config) {
  const ModelDescription& model = config.model.description();
  const std::optional<DrawOptions>& draws = config.request.draws;
  const auto get_text = [](const SamplerPointer& sampler) { return sampler->get_spec().text; };
  RunSettings settings{.command = config.request.command,
                       .model = get_saved_model_name(model),
                       .samplers = join_with_commas(std::views::transform(config.samplers, get_text)),
                       .precision = config.shape.precision == Precision::mixed ? "mixed" : "double",
                       .code_digest = "",
                       .init_digest = compute_init_digest(config.options.init),
                       .warmup = format_optional(config.options.warmup),
                       .quantities = join_with_commas(config.options.quantities),
                       .draws = draws ? "FILE" : "",
                       .draws_chains = draws ? format_optional(draws->chains) : "",
                       .strides = config.request.strides,
                       .seed = config.shape.seed,
                       .superchains = config.shape.superchains,
                       .backend = config.device.backend,
                       .step_count = config.options.steps,
                       .is_sampler_named = !config.default_sampler,
                       .default_reason = config.default_sampler ? config.default_sampler->reason : ""};
  for (const Setting& setting : config.model.settings())
    settings.model_settings[setting.name] = setting.value;
  for (const SamplerPointer& sampler : config.samplers)
    *settings.code_digest += sampler->compute_code_digest(config.device, config.shape.precision);
  return settings;
}

std::optional<DefaultSampler> read_saved_default(const Checkpoint& checkpoint, const Model& model) {
  RunSettings saved;
  const auto read_settings = [&](Archive& archive) {
    archive("settings", saved);
    require_same_name("command", saved.command, "sample");
    require_same_name("model", saved.model, get_saved_model_name(model.description()));
    require_same_model_settings(saved.model_settings, model);
  };
  if (!checkpoint.read(read_settings) || saved.is_sampler_named) return std::nullopt;
  return DefaultSampler{saved.samplers, saved.samplers, saved.default_reason};
}

void adopt_saved_settings(const RunSettings& saved, RunSettings& current, RunConfig& config) {
  require_same_name("command", saved.command, current.command);
  require_same_name("model", saved.model, current.model);
  if (saved.model_settings != current.model_settings)
    require_same_model_settings(saved.model_settings, config.model);
  require_same_option(current.command == "sample" ? "kernel" : "kernels", saved.samplers, current.samplers);
  require_same_option("precision", saved.precision, current.precision);
  if (saved.code_digest && saved.code_digest != current.code_digest)
    throw_different_input("code in its headers");
  if (saved.init_digest != current.init_digest) throw_different_input(format_option("init"));
  require_same_option("warmup", saved.warmup, current.warmup);
  require_same_option("quantities", saved.quantities, current.quantities);
  require_same_option("draws", saved.draws, current.draws);
  require_same_option("draws.chains", saved.draws_chains, current.draws_chains);
  if (!config.request.has_default_stride)
    require_same_option("thin", join_with_commas(saved.strides), join_with_commas(current.strides));
  if (config.options.seed)
    require_same_option("seed", fmt::to_string(saved.seed), fmt::to_string(current.seed));
  if (config.options.chains) {
    require_same_option("chains", fmt::to_string(saved.superchains.chain_count),
                        fmt::to_string(current.superchains.chain_count));
  }

  config.request.strides = current.strides = saved.strides;
  config.shape.seed = current.seed = saved.seed;
  config.shape.superchains = current.superchains = saved.superchains;
  kernels::SumLayout& layout = config.shape.layout;
  layout = make_layout({.measured_count = layout.measured_count, .indicator_count = layout.indicator_count},
                       saved.strides, config.options.steps);
}

}  // namespace manychain
