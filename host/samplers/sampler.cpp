#include "host/samplers/sampler.hpp"

#include <algorithm>

#include "host/compiler/module_cache.hpp"
#include "host/runtime/discovery.hpp"
#include "host/runtime/module_loader.hpp"

namespace manychain {
namespace {

ModuleRecipe make_recipe(const Model& model, const SamplerSpec& spec, Precision precision) {
  ModuleRecipe recipe = model.get_recipe(precision);
  if (const std::optional<std::string> header = spec.find_header()) {
    recipe.kernel = UserSource::read(*header);
    if (!spec.is_user_header()) recipe.sampler_set = SamplerSet::tempering;
  }
  return recipe;
}

}  // namespace

kernels::TemperingParameters read_tempering(OptionReader& options) {
  return {options.read_number("power", 0.01, 1).value_or(0.5)};
}

DeviceSampler load_sampler(const Model& model, std::string_view name, const Device& device,
                           Precision precision) {
  const auto find_entry = [&](SamplerSet set) -> DeviceSampler {
    const kernels::Module module = model.load_module(device, precision, set);
    for (const kernels::SamplerEntry& entry : std::span(module.samplers, module.sampler_count)) {
      if (entry.name == name) return {&entry, module.group_width};
    }
    throw std::runtime_error("the module for " + device.backend + " has no sampler " + std::string(name));
  };
  const DeviceSampler listed = find_entry(SamplerSet::standard);
  return listed.entry->run != nullptr ? listed : find_entry(listed.entry->set);
}

kernels::Module load_user_sampler(const Model& model, const SamplerSpec& spec, const Device& device,
                                  Precision precision) {
  return open_module(get_cached_module(make_recipe(model, spec, precision), device));
}

Sampler::Sampler(const SamplerArguments& arguments)
    : traits_{.cost = {1, arguments.model.description().step_seconds}},
      model_(arguments.model),
      spec_(arguments.spec),
      entry_(arguments.entry) {}

DeviceSampler Sampler::load(const Device& device, Precision precision) const {
  if (!spec_.find_header()) return load_sampler(model_, entry_.name, device, precision);
  const kernels::Module module = load_user_sampler(model_, spec_, device, precision);
  return {module.samplers, module.group_width};
}

std::string Sampler::compute_code_digest(const Device& device, Precision precision) const {
  if (!spec_.find_header() && !model_.description().needs_compiler) return "";
  if (!device.is_gpu) return compute_user_code_digest(make_recipe(model_, spec_, precision), device);
  // nvcc lists the toolkit's headers among the user's, so the list comes from the CPU's build in double, with
  // which the model and the sampler were checked.
  return compute_user_code_digest(make_recipe(model_, spec_, Precision::full_double), open_cpu({}, {}));
}

void Sampler::report_parameters(const SamplerParameters& parameters, KernelRun& run) const {
  const auto step = to_struct<kernels::StepParameters>(parameters);
  if (step.step_size > 0) run.step_size = step.step_size;
  if (step.max_gradient_norm > 0) run.largest_gradient = step.max_gradient_norm;
}

std::string Sampler::explain_slow_mixing(const std::vector<std::uint32_t>& tracked) const {
  const MixingObstacle obstacle = model_.find_obstacle(tracked);
  return obstacle.cause + (obstacle.cause.empty() || obstacle.remedy.empty() ? "" : " ") + obstacle.remedy;
}

}  // namespace manychain
