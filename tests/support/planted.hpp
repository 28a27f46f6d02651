// A model with a planted fault.
#pragma once

#include <functional>

#include "host/models/model.hpp"
#include "kernels/samplers/hmc.hpp"
#include "manychain/models.hpp"

namespace manychain::test {

// Wraps a model, and overrides its starts or modifies its chains after every step.
class FaultyModel final : public Model {
 public:
  // Access to a launch's state and sums, by chain and slot.
  struct Chains {
    const kernels::Launch& launch;
    std::size_t width;

    const auto& get_hmc_parameters() const { return launch.parameters.get<kernels::HmcParameters>(); }
    std::size_t count() const { return launch.group_count * width; }
    double& state(std::size_t chain, std::size_t slot) const {
      return at(launch.state, launch.plan.state.slot_count, chain, slot);
    }
    double& sum(std::size_t chain, std::size_t slot) const {
      return at(launch.sums, launch.layout.slot_count(), chain, slot);
    }
    double& at(double* values, std::size_t slot_count, std::size_t chain, std::size_t slot) const {
      return values[(chain / width * slot_count + slot) * width + chain % width];
    }
  };

  explicit FaultyModel(ModelPointer inner) : inner_(std::move(inner)) {
    description_ = inner_->description();
  }

  std::optional<Start> shared_start;
  std::function<void(const Chains&)> after_step;

  const Model& get_inner_model() const { return *inner_; }
  std::vector<Setting> settings() const override { return inner_->settings(); }

  // The inner model's, with a host class that plants the fault.
  kernels::Module load_module(const Device& device, Precision precision, SamplerSet samplers) const override;

 private:
  ModelPointer inner_;
  mutable std::map<const kernels::SamplerEntry*, std::vector<kernels::SamplerEntry>> entries_;
};

}  // namespace manychain::test
