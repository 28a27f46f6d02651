// The stopping rule of `sample`: run one sampler until every quantity has the requested standard error.
#pragma once

#include "host/driver/driver.hpp"

namespace manychain {

struct QuantityError {
  double relative_error = 0;  // in posterior sds
  const Quantity* quantity = nullptr;
};

class PrecisionRule final : public StoppingRule {
 public:
  PrecisionRule(const Driver& driver, double target_error);

  SamplingPolicy get_policy() const override;
  std::uint32_t choose_initial_step_count() const override;
  std::optional<std::uint32_t> choose_extended_step_count() const override;
  std::uint32_t choose_retry_step_count(const SamplerRun& run) const override;

  // Of the requested stride in the layout of the sums.
  std::uint32_t get_stride_index() const { return config_.shape.layout.stride_count - 1; }
  std::uint32_t get_stride() const { return config_.shape.layout.strides[get_stride_index()]; }

  QuantityError find_max_error(std::uint32_t stride_index) const;

 private:
  const SamplerRun& get_run() const { return driver_.get_state().sampler_runs.front(); }
  std::uint32_t clamp_step_count(double step_count) const;
  std::uint32_t predict_step_count(double relative_error) const;

  const Driver& driver_;
  const RunConfig& config_;
  double target_error_;
};

}  // namespace manychain
