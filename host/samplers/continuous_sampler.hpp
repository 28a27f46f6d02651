// The base of the samplers that move in a continuous model's whitened coordinates.
#pragma once

#include "host/samplers/adapter.hpp"

namespace manychain {

class ContinuousSampler : public Sampler {
 public:
  explicit ContinuousSampler(const SamplerArguments& arguments);

  // Runs the schedule, and starts the chains at overdispersed draws and in every mode that was found.
  PreparedSampler prepare(const Preparation& preparation) const final;

  Start make_start(const std::vector<double>& point, const Coordinates& coordinates) const final;
  DeviceModel upload(const Coordinates& coordinates, const Device& device,
                     Precision precision) const override;
  std::string explain_slow_mixing(const std::vector<std::uint32_t>& tracked) const override;

 protected:
  // Sets adaptation.sampler.parameters as far as they are fixed, and returns the stages that adapt the rest.
  virtual AdaptationSchedule make_schedule(Adaptation& adaptation) const = 0;

  // The metric that the adaptation starts from.
  virtual Metric choose_metric(const Metric& mode, const Monitor& /*monitor*/) const { return mode; }

  // From rows that are standard normal under `mode`, if the metric is not that.
  virtual Eigen::MatrixXd get_draws(Adaptation& adaptation, const Metric& /*mode*/) const {
    return adaptation.get_draws();
  }

  // The user's step size, or a short one if the preparation skips the adaptation.
  std::optional<double> get_fixed_step_size(std::optional<double> requested,
                                            const Preparation& preparation) const;

  const ContinuousModel& continuous_model_;
};

// A rotating sampler starts with so many transitions of plain leapfrog steps, which are short enough to be
// stable on a normal target.
inline constexpr std::uint32_t entry_transition_count = 4;
double get_max_entry_step_size(const Model& model);

// The default integrator. A rotation suits only unit scales, which the modes and levels of a ladder lack.
inline bool should_rotate(std::optional<double> step_size, const SamplerArguments& arguments) {
  return !step_size && !arguments.is_inner;
}

std::optional<double> read_step_size(OptionReader& options);

inline constexpr double overdispersion = 2;  // the starts' spread over the posterior's estimated one

// The last rows, one for each superchain, moved away from the mean of all.
std::vector<Start> overdisperse(const Eigen::MatrixXd& draws, const Preparation& preparation);

}  // namespace manychain
