#include "host/samplers/registry.hpp"

#include <algorithm>
#include <set>

#include "host/core/text.hpp"
#include "host/runtime/discovery.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

std::map<std::string_view, SamplerClass>& get_sampler_classes() {
  static std::map<std::string_view, SamplerClass> classes;
  return classes;
}

const SamplerClass& get_sampler_class(const kernels::SamplerEntry& entry) {
  const auto registered = get_sampler_classes().find(entry.host_class);
  if (registered == get_sampler_classes().end())
    throw std::logic_error(std::string("no SamplerRegistration has the key ") + entry.host_class);
  return registered->second;
}

std::span<const kernels::SamplerEntry> list_entries(const Model& model, const Device& cpu) {
  const kernels::Module module = model.load_module(cpu, Precision::full_double, SamplerSet::standard);
  return {module.samplers, module.sampler_count};
}

// Narrows `variants` by each option that their names have. A name without the option has the value "off".
const kernels::SamplerEntry& select_variant(std::vector<const kernels::SamplerEntry*> variants,
                                            OptionReader& options) {
  std::set<std::string> read_keys;
  const auto find_unread_key = [&]() -> std::optional<std::string> {
    for (const kernels::SamplerEntry* const entry : variants) {
      for (const auto& [key, value] : SamplerSpec(entry->name).options) {
        if (read_keys.insert(key).second) return key;
      }
    }
    return std::nullopt;
  };
  while (const std::optional<std::string> key = find_unread_key()) {
    const auto get_value = [&](const kernels::SamplerEntry* entry) {
      return SamplerSpec(entry->name).options.try_emplace(*key, "off").first->second;
    };
    std::vector<std::string> values;
    for (const kernels::SamplerEntry* const entry : variants) {
      if (!std::ranges::contains(values, get_value(entry))) values.push_back(get_value(entry));
    }
    const std::string value = options.read_choice(*key, values).value_or(values.front());
    std::erase_if(variants, [&](const kernels::SamplerEntry* entry) { return get_value(entry) != value; });
  }
  return *variants.front();
}

const kernels::SamplerEntry& select_entry(const Model& model, const SamplerSpec& spec, const Device& cpu,
                                          OptionReader& options) {
  if (spec.is_user_header()) return *load_user_sampler(model, spec, cpu, Precision::full_double).samplers;
  std::vector<const kernels::SamplerEntry*> variants;
  std::vector<std::string> names;
  for (const kernels::SamplerEntry& entry : list_entries(model, cpu)) {
    const std::string name = SamplerSpec(entry.name).name;
    if (!std::ranges::contains(names, name)) names.push_back(name);
    if (name == spec.name) variants.push_back(&entry);
  }
  if (variants.empty())
    throw InputError(describe_unknown_name(model.description().name + " kernel", spec.name, names));
  if (const std::optional<std::string> header = spec.find_header();
      header && SamplerSpec(variants.front()->name).options.contains("inner")) {
    options.read_choice("inner", {*header});
    return *load_user_sampler(model, spec, cpu, Precision::full_double).samplers;
  }
  return select_variant(std::move(variants), options);
}

// Stands for a sampler whose planning exceeded the time limit, so that the run can report that.
class TimedOutSampler final : public Sampler {
 public:
  using Sampler::Sampler;

  PreparedSampler prepare(const Preparation& /*preparation*/) const override { throw_timeout(); }
  DeviceModel upload(const Coordinates& /*coordinates*/, const Device& /*device*/,
                     Precision /*precision*/) const override {
    throw_timeout();
  }

 private:
  [[noreturn]] void throw_timeout() const { throw TimeLimitExceeded("the planning of " + get_spec().text); }
};

}  // namespace

void register_sampler_class(const char* host_class, const SamplerClass& sampler_class) noexcept {
  get_sampler_classes()[host_class] = sampler_class;
}

SamplerPointer make_sampler(const Model& model, const std::string& text, const Device& cpu,
                            const Monitor& monitor) {
  const SamplerSpec spec(text);
  OptionReader options(spec);
  const kernels::SamplerEntry& entry = select_entry(model, spec, cpu, options);
  const SamplerArguments arguments{model, spec, entry, options, cpu, monitor};
  try {
    SamplerPointer sampler = get_sampler_class(entry).make(arguments);
    options.reject_undeclared();
    return sampler;
  } catch (const TimeLimitExceeded&) {
    return std::make_shared<TimedOutSampler>(arguments);
  }
}

SamplerPointer make_sampler(const Model& model, const std::string& text) {
  return make_sampler(model, text, open_cpu({}, 1));
}

SamplerPointer make_inner_sampler(const SamplerArguments& arguments) {
  SamplerSpec spec = arguments.spec;
  const std::optional<std::string> header = spec.find_header();
  spec.name = header ? *header : SamplerSpec(arguments.entry.name).options.at("inner");
  spec.options.erase("inner");
  const kernels::SamplerEntry& entry = select_entry(arguments.model, spec, arguments.cpu, arguments.options);
  return get_sampler_class(entry).make(
      {arguments.model, spec, entry, arguments.options, arguments.cpu, arguments.monitor, true});
}

std::vector<std::string> list_samplers(const Model& model, const Device& cpu) {
  std::vector<std::string> names;
  for (const kernels::SamplerEntry& entry : list_entries(model, cpu)) names.emplace_back(entry.name);
  return names;
}

std::vector<DefaultProposal> list_default_proposals(const DefaultContext& context, const Device& cpu) {
  std::vector<DefaultProposal> proposals;
  std::set<std::string_view> host_classes;
  for (const kernels::SamplerEntry& entry : list_entries(context.model, cpu)) {
    if (!host_classes.insert(entry.host_class).second) continue;
    const std::string name = SamplerSpec(entry.name).name;
    const auto propose = get_sampler_class(entry).propose_defaults;
    if (propose == nullptr && host_classes.size() == 1) proposals.push_back({DefaultRole::candidate, name});
    if (propose == nullptr) continue;
    for (DefaultProposal& proposal : propose(context)) {
      proposal.gpu_text = name + (proposal.gpu_text.empty() ? proposal.text : proposal.gpu_text);
      proposal.text.insert(0, name);
      if (proposal.role == DefaultRole::conclusive) return {proposal};
      proposals.push_back(std::move(proposal));
    }
  }
  std::ranges::stable_sort(proposals, {}, &DefaultProposal::role);
  return proposals;
}

std::vector<std::string> list_default_comparison(const Model& model, const Device& cpu) {
  std::vector<std::string> names;
  for (const kernels::SamplerEntry& entry : list_entries(model, cpu)) {
    if (entry.set != SamplerSet::standard) continue;
    names.emplace_back(entry.name);
    if (const char* const options = get_sampler_class(entry).compared_options)
      names.push_back(std::string(entry.name) + options);
  }
  return names;
}

}  // namespace manychain
