#include "host/samplers/adapter.hpp"

#include "host/core/random_source.hpp"
#include "host/samplers/pilot.hpp"

namespace manychain {

Adaptation::Adaptation(const ContinuousModel& adapted_model, Coordinates initial, const Preparation& request)
    : model(adapted_model), preparation(request), coordinates(std::move(initial)) {
  sampler.model = model.upload(coordinates, preparation.device, preparation.precision, preparation.monitor);
}

Adaptation::~Adaptation() = default;

Pilot& Adaptation::get_pilot() {
  if (pilot_) return *pilot_;
  DeviceSampler hmc = load_sampler(model, "hmc", preparation.device, preparation.precision);
  hmc.model = sampler.model;
  return *(pilot_ = std::make_unique<Pilot>(std::move(hmc), model.description(), preparation));
}

void Adaptation::set_metric(Metric metric) {
  coordinates.metric = std::move(metric);
  sampler.model = model.upload(coordinates, preparation.device, preparation.precision, preparation.monitor);
  draws_.resize(0, 0);
}

const Eigen::MatrixXd& Adaptation::get_draws() {
  constexpr std::uint32_t min_draw_count = 128;
  if (draws_.size() > 0) return draws_;
  draws_ = pilot_ ? pilot_->read_positions(std::max(min_draw_count, preparation.superchain_count))
                  : draw_standard_normals(model.description().dimension, preparation);
  return draws_;
}

ChainBatch Adaptation::run_trial_step(const DeviceSampler& trial) {
  const Eigen::MatrixXd& draws = get_draws();
  const BatchShape shape{{static_cast<std::uint32_t>(draws.rows()), 1},
                         {.measured_count = model.description().measured_count},
                         preparation.seed,
                         get_stream_id(StreamPurpose::second_pilot_chains, preparation.sampler_index),
                         preparation.precision};
  ChainBatch chains(preparation.device, trial, shape, {Start()});
  set_positions(chains, draws);
  chains.launch(1);
  return chains;
}

void run_schedule(const AdaptationSchedule& schedule, Adaptation& adaptation) {
  for (const std::unique_ptr<Adapter>& adapter : schedule) {
    adapter->initialize(adaptation);
    while (adapter->update(adaptation)) {
    }
    adapter->finalize(adaptation);
  }
}

Eigen::MatrixXd draw_standard_normals(Eigen::Index dimension, const Preparation& preparation) {
  RandomSource random(preparation.seed, get_stream_id(StreamPurpose::starts, preparation.sampler_index));
  Eigen::MatrixXd normals(dimension, preparation.superchain_count);
  for (double& normal : normals.reshaped()) normal = random.normal();
  return normals.transpose();
}

}  // namespace manychain
