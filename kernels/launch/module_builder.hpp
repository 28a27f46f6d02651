// Builds a Module from a model, the samplers that support it and a backend.
#pragma once

#include <utility>
#include <vector>

#include "kernels/exec/execution.hpp"
#include "kernels/launch/registry.hpp"
#include "kernels/samplers/weights.hpp"

namespace manychain::kernels {

struct ProgramRequirements {
  StateLayout state;
  std::size_t workspace_bytes;
  std::size_t global_bytes;  // for each block, besides the workspace
};

template <class Program, class Data>
ProgramRequirements measure_requirements(const Data& data, const Launch& launch,
                                         typename Program::Exec::BlockContext context) {
  typename Program::Exec::Workspace workspace;
  const Program program(data, launch, context, workspace);
  return {program.get_state_layout(), workspace.bytes(), workspace.get_global_bytes()};
}

template <class Program, class Data>
bool fits_size_class([[maybe_unused]] const Data& data, [[maybe_unused]] uint32_t size_class) {
  if constexpr (Program::Exec::is_specialized) {
    return data.fits(size_class);
  } else {
    return true;
  }
}

template <class Model>
concept DoubleOnly = Model::is_double_only;

template <class Model, SamplerSet Set>
concept OmitsSet = Model::compiled_set != Set;

template <class Sampler>
concept PortableOnly = Sampler::is_portable_only;

// A Backend defines Lanes, BlockContext, uses_size_classes, and `plan` and `run` for any program.
template <class Backend, template <class> class Model>
class ModuleBuilder {
 public:
  static const Module* get_module() {
    static const Registry registry;
    static const Module module{Backend::Lanes::group_width, registry.samplers.size(),
                               registry.samplers.data(),
                               registry.evaluator.run != nullptr ? &registry.evaluator : nullptr};
    return &module;
  }

 private:
  template <class Scalar, uint32_t SizeClass>
  using ModelIn =
      Model<Execution<typename Backend::Lanes, typename Backend::BlockContext, Scalar, SizeClass>>;
  using PortableModel = ModelIn<double, 0>;
  using Data = typename PortableModel::Data;

  struct Registry {
    std::vector<SamplerEntry> samplers;
    SamplerEntry evaluator;

    Registry() {
      if constexpr (requires { typename PortableModel::UserSampler; }) {
        PortableModel::UserSampler::template add_to<PortableModel>(*this);
      } else {
        register_samplers<PortableModel>(*this);
        if constexpr (HasGradient<PortableModel>)
          evaluator = make_entry<Continuous<Evaluation>, SamplerSet::standard>({"evaluator"});
      }
    }

    template <class Sampler>
    void add(SamplerInfo info, [[maybe_unused]] Sampler sampler) {
      if constexpr (requires { requires PortableModel::tempers_user_sampler; }) {
        add_tempered({"parallel-tempering", get_ladder_class<PortableModel>(), info.acceptance_goal / 2},
                     sampler);
      } else {
        samplers.push_back(make_entry<Sampler, SamplerSet::standard>(info));
      }
    }

    template <class Sampler>
    void add_optional(SamplerInfo info, Sampler /*sampler*/) {
      samplers.push_back(make_entry<Sampler, SamplerSet::optional>(info));
    }

    template <class Sampler>
    void add_tempered(SamplerInfo info, Sampler /*sampler*/) {
      samplers.push_back(make_entry<Tempered<Sampler>, SamplerSet::tempering>(info));
    }
  };

  template <class Sampler, SamplerSet Set>
  static SamplerEntry make_entry(const SamplerInfo& info) {
    using Program = typename Sampler::template On<PortableModel>;
    SamplerEntry entry{info};
    entry.set = Set;
    if constexpr (!OmitsSet<PortableModel, Set>) {
      entry.plan = &plan<Sampler>;
      entry.run = &run<Sampler>;
    }
    entry.pack_parameters = [](ParameterLookup lookup) {
      return OpaqueParameters(lookup.read<typename Program::Parameters>());
    };
    if constexpr (requires { &Program::compute_site_row; }) entry.site_row = &Program::compute_site_row;
    entry.is_weighted = Weighted<Program>;
    if constexpr (requires { Program::get_statistic_names(); }) {
      entry.statistic_names = Program::get_statistic_names().data();
      entry.statistic_count = Program::get_statistic_names().size();
    }
    return entry;
  }

  // Selects the first size class that fits both the data and the device.
  template <class Sampler>
  static ErrorMessage plan(const Launch* launch, LaunchPlan* plan) {
    const Data& data = *static_cast<const Data*>(launch->model);
    ErrorMessage error = nullptr;
    const bool is_planned =
        find_program<Sampler>(*launch, [&]<class Program>(uint32_t size_class, Program* /*type*/) {
          if (!fits_size_class<Program>(data, size_class)) return false;
          error = Backend::template plan<Program>(data, *launch, *plan);
          plan->size_class = size_class;
          return error != nullptr || !Program::Exec::is_in_shared_memory || plan->block_workspace_bytes == 0;
        });
    return is_planned ? error : "this module was built for double precision alone";
  }

  template <class Sampler>
  static ErrorMessage run(const Launch* launch) {
    ErrorMessage error = "the launch plan is not from this kernel";
    find_program<Sampler>(*launch, [&]<class Program>(uint32_t size_class, Program* /*type*/) {
      if (size_class != launch->plan.size_class) return false;
      error = Backend::template run<Program>(*static_cast<const Data*>(launch->model), *launch);
      return true;
    });
    return error;
  }

  // Calls matches(size_class, program type) until it returns true. Double precision has only the portable
  // code: its vectors would need twice the registers.
  template <class Sampler, class Predicate>
  static bool find_program(const Launch& launch, Predicate matches) {
    if (launch.double_precision) return matches(0, program_type<Sampler, double, 0>);
    if constexpr (DoubleOnly<PortableModel>) {
      return false;
    } else {
      using Classes = std::conditional_t<Backend::uses_size_classes && !PortableOnly<Sampler>,
                                         typename Data::SizeClasses, std::integer_sequence<uint32_t>>;
      return find_size_class<Sampler>(matches, Classes()) || matches(0, program_type<Sampler, float, 0>);
    }
  }

  template <class Sampler, class Predicate, uint32_t... SizeClass>
  static bool find_size_class([[maybe_unused]] Predicate matches,
                              std::integer_sequence<uint32_t, SizeClass...> /*classes*/) {
    return (matches(SizeClass, program_type<Sampler, float, SizeClass>) || ...);
  }

  template <class Sampler, class Scalar, uint32_t SizeClass>
  static constexpr typename Sampler::template On<ModelIn<Scalar, SizeClass>>* program_type = nullptr;
};

}  // namespace manychain::kernels
