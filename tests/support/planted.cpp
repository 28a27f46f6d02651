#include "tests/support/planted.hpp"

#include <algorithm>

#include "host/samplers/registry.hpp"

namespace manychain::test {
namespace {

// What the kernel's DrawBuffer::write does, for all chains.
void write_draw(const kernels::DrawBuffer& buffer, const FaultyModel::Chains& chains,
                std::uint32_t step_count) {
  const std::uint32_t column_count = buffer.sum_slot_count + buffer.state_slot_count;
  const std::size_t first_column =
      std::size_t{step_count / buffer.spacing - 1 - buffer.first_draw} * column_count;
  for (std::uint32_t row = 0; row < buffer.kept_chain_count; ++row) {
    const std::uint32_t chain =
        (buffer.first_kept_chain + row) * buffer.chain_stride - chains.launch.first_chain;
    if (chain >= chains.count()) continue;  // it is in another wave
    for (std::uint32_t column = 0; column < column_count; ++column) {
      buffer.values[(first_column + column) * buffer.kept_chain_count + row] =
          column < buffer.sum_slot_count
              ? chains.sum(chain, column)
              : chains.state(chain, buffer.first_state_slot + column - buffer.sum_slot_count);
    }
  }
}

// Wraps the inner model's sampler.
class PlantedSampler final : public Sampler {
 public:
  explicit PlantedSampler(const SamplerArguments& arguments)
      : Sampler(arguments),
        planted_(dynamic_cast<const FaultyModel&>(arguments.model)),
        inner_(make_sampler(planted_.get_inner_model(), arguments.spec.text)) {
    for (const auto& [key, value] : arguments.spec.options) arguments.options.read_choice(key, {value});
    traits_ = inner_->get_traits();
  }

  PreparedSampler prepare(const Preparation& preparation) const override {
    PreparedSampler prepared = inner_->prepare(preparation);
    if (planted_.shared_start) std::ranges::fill(prepared.starts, *planted_.shared_start);
    if (!planted_.after_step) return prepared;
    static DeviceSampler original;
    static const FaultyModel* current = nullptr;
    static kernels::SamplerEntry faulty;
    original = prepared.sampler;
    current = &planted_;
    faulty = *original.entry;
    faulty.run = [](const kernels::Launch* launch) -> kernels::ErrorMessage {
      kernels::Launch single = *launch;
      single.steps.is_cache_stale = true;
      single.draw_buffers = {};  // a draw must follow the fault
      const FaultyModel::Chains chains{single, original.group_width};
      const auto run_steps = [&](std::uint32_t step_count) {
        single.steps.step_count = step_count;
        throw_if_failed(original.entry->run(&single));
      };
      for (std::uint32_t i = 0; i < launch->steps.step_count; ++i) {
        run_steps(1);
        current->after_step(chains);
        ++single.steps.first_step;
        const std::uint32_t recorded_count = ++single.steps.recorded_step_count;
        for (const kernels::DrawBuffer& buffer : launch->draw_buffers) {
          if (buffer.spacing == 0 || recorded_count % buffer.spacing != 0) continue;
          run_steps(0);
          write_draw(buffer, chains, recorded_count);
        }
      }
      run_steps(0);  // updates the cached gradient
      return nullptr;
    };
    prepared.sampler.entry = &faulty;
    return prepared;
  }

  DeviceModel upload(const Coordinates& coordinates, const Device& device,
                     Precision precision) const override {
    return inner_->upload(coordinates, device, precision);
  }
  SamplerParameters halve_step_size(const SamplerParameters& parameters) const override {
    return inner_->halve_step_size(parameters);
  }
  std::optional<SamplerParameters> get_probe_parameters(const SamplerParameters& parameters) const override {
    return inner_->get_probe_parameters(parameters);
  }
  void report_parameters(const SamplerParameters& parameters, KernelRun& run) const override {
    inner_->report_parameters(parameters, run);
  }
  std::string explain_slow_mixing(const std::vector<std::uint32_t>& tracked) const override {
    return inner_->explain_slow_mixing(tracked);
  }

 private:
  const FaultyModel& planted_;
  SamplerPointer inner_;
};

}  // namespace

kernels::Module FaultyModel::load_module(const Device& device, Precision precision,
                                         SamplerSet samplers) const {
  static const SamplerRegistration<PlantedSampler> registration("planted");
  kernels::Module module = inner_->load_module(device, precision, samplers);
  std::vector<kernels::SamplerEntry>& entries = entries_[module.samplers];
  if (entries.empty()) entries.assign(module.samplers, module.samplers + module.sampler_count);
  for (kernels::SamplerEntry& entry : entries) entry.host_class = "planted";
  module.samplers = entries.data();
  return module;
}

}  // namespace manychain::test
