// The base of parallel tempering, which wraps an inner sampler and tunes a ladder for it.
#pragma once

#include "host/samplers/sampler.hpp"

namespace manychain {

inline constexpr std::uint32_t max_level_count = 256;

class LadderSampler : public Sampler {
 public:
  // `expected_level_count` serves only the estimate of the cost.
  LadderSampler(const SamplerArguments& arguments, double expected_level_count);

  Start make_start(const std::vector<double>& point, const Coordinates& coordinates) const final;
  DeviceModel upload(const Coordinates& coordinates, const Device& device, Precision precision) const final;
  std::string explain_slow_mixing(const std::vector<std::uint32_t>& tracked) const final;

 protected:
  const Sampler& get_inner() const { return *inner_; }

  // Without the ladder.
  virtual DeviceModel upload_inner(const Coordinates& coordinates, const Device& device,
                                   Precision precision) const = 0;

  // Called whenever the inverse temperatures have changed, with a factor on each level's step size.
  using LadderCompletion = std::function<void(Ladder&, const std::vector<double>& step_factors)>;

  // Gives `prepared` this sampler's entry and a ladder, from a pilot at its starts. The first ladder is
  // geometric, down to `min_inverse_temperature`.
  void add_tuned_ladder(PreparedSampler& prepared, double min_inverse_temperature,
                        const Preparation& preparation, const LadderCompletion& complete_ladder = {}) const;

 private:
  SamplerPointer inner_;
  std::optional<std::uint32_t> level_count_;
};

// The inverse temperatures of `level_count` levels that divide the cumulative rejection rate equally.
// `rejections` has the rate between each level of `inverse_temperatures` and the next.
std::vector<double> equalize_rejections(const std::vector<double>& inverse_temperatures,
                                        const std::vector<double>& rejections, std::uint32_t level_count);

}  // namespace manychain
