// Adaptation is a schedule of stages. They share one pilot, and leave frozen parameters and a metric.
#pragma once

#include "host/models/continuous_model.hpp"
#include "host/samplers/sampler.hpp"

namespace manychain {

class Pilot;

class Adaptation {
 public:
  // Uploads the model under `coordinates`.
  Adaptation(const ContinuousModel& adapted_model, Coordinates initial, const Preparation& request);
  ~Adaptation();
  Adaptation(const Adaptation&) = delete;
  Adaptation& operator=(const Adaptation&) = delete;

  // Created at the first call, with HMC as its sampler.
  Pilot& get_pilot();
  bool has_pilot() const { return pilot_ != nullptr; }

  // Replaces the metric by `metric`, and uploads the model again. The caller moves the pilot's chains.
  void set_metric(Metric metric);

  // Rows that are roughly from the posterior, at least one for each superchain: some of the pilot's
  // positions, or standard normals if there is no pilot.
  const Eigen::MatrixXd& get_draws();

  // Chains of `trial` that have taken one step from each of get_draws(), on the same random numbers at every
  // call.
  ChainBatch run_trial_step(const DeviceSampler& trial);

  const ContinuousModel& model;
  const Preparation& preparation;
  Coordinates coordinates;
  DeviceSampler sampler;  // the one that is adapted, with the uploaded model and the parameters so far

 private:
  std::unique_ptr<Pilot> pilot_;
  Eigen::MatrixXd draws_;
};

// One stage. It is updated until `update` returns false, which it should once the pilot is late.
class Adapter {
 public:
  virtual ~Adapter() = default;

  virtual void initialize(Adaptation& /*adaptation*/) {}
  virtual bool update(Adaptation& /*adaptation*/) { return false; }
  virtual void finalize(Adaptation& /*adaptation*/) {}
};

using AdaptationSchedule = std::vector<std::unique_ptr<Adapter>>;

void run_schedule(const AdaptationSchedule& schedule, Adaptation& adaptation);

// A row for each superchain.
Eigen::MatrixXd draw_standard_normals(Eigen::Index dimension, const Preparation& preparation);

}  // namespace manychain
