// Makes samplers from their names, and chooses the defaults.
#pragma once

#include "host/samplers/sampler.hpp"

namespace manychain {

// In order of precedence.
enum class DefaultRole {
  conclusive,  // it is taken at once
  candidate,   // it is taken if it mixes best in a pilot
  fallback,    // it is taken if no candidate mixes
  last_resort
};

// A class fills in the texts with options alone, such as ":scan=systematic", and the registry prefixes its
// name.
struct DefaultProposal {
  DefaultRole role;
  std::string text;
  std::string reason{};
  std::string gpu_text{};  // if it differs
};

struct DefaultContext {
  const Model& model;
  std::uint64_t seed;
  double time_limit;  // finite
  Monitor& monitor;
};

// A host class registers itself by defining one of these at namespace scope:
//   const SamplerRegistration<HmcSampler> hmc_registration("hmc");
// Its constructor takes SamplerArguments. It may also have either static member of SamplerClass.
struct SamplerClass {
  SamplerPointer (*make)(const SamplerArguments& arguments) = nullptr;
  std::vector<DefaultProposal> (*propose_defaults)(const DefaultContext& context) = nullptr;
  const char* compared_options = nullptr;  // a variant that a default comparison includes too
};

void register_sampler_class(const char* host_class, const SamplerClass& sampler_class) noexcept;

template <class Class>
struct SamplerRegistration {
  explicit SamplerRegistration(const char* host_class) noexcept {
    SamplerClass sampler_class;
    sampler_class.make = [](const SamplerArguments& arguments) -> SamplerPointer {
      return std::make_shared<Class>(arguments);
    };
    if constexpr (requires { &Class::propose_defaults; })
      sampler_class.propose_defaults = &Class::propose_defaults;
    if constexpr (requires { Class::compared_options; })
      sampler_class.compared_options = Class::compared_options;
    register_sampler_class(host_class, sampler_class);
  }
};

// In each function, `cpu` selects the module that is read, and so the instruction set that a user's header is
// compiled for.

// Throws InputError for a sampler or an option that this model does not have.
SamplerPointer make_sampler(const Model& model, const std::string& text, const Device& cpu,
                            const Monitor& monitor = Monitor());
SamplerPointer make_sampler(const Model& model, const std::string& text);

// The sampler that the variant arguments.entry names, with the options in `arguments`.
SamplerPointer make_inner_sampler(const SamplerArguments& arguments);

// Variants included.
std::vector<std::string> list_samplers(const Model& model, const Device& cpu);

// By role and then in the module's order, or only a conclusive one. The module's first sampler is a candidate
// unless its class says otherwise.
std::vector<DefaultProposal> list_default_proposals(const DefaultContext& context, const Device& cpu);

// What compare runs unless others are named.
std::vector<std::string> list_default_comparison(const Model& model, const Device& cpu);

}  // namespace manychain
