#include "host/samplers/trajectory.hpp"

#include <algorithm>
#include <cmath>

namespace manychain {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;

constexpr int max_settling_step_count = 8;
constexpr int measured_step_count = 2;
constexpr double settled_correction = 1.2;
constexpr double overhead_in_gradients = 0.5;  // of a step: its density, normals and sums
// In radians along the widest direction. Past a little over a quarter turn, squares become correlated again.
constexpr double max_turn = 1.8;
constexpr double min_gain = 0.92;  // a longer trajectory must beat the noise too

// The run's length follows its slowest quantity. So this takes the largest correlation, less what noise adds
// to the largest of so many, unless the widest direction or the typical feature is slower.
double estimate_autocorrelation_time(const ArrayXd& lag_one, double draw_count) {
  const double max_noise = std::sqrt(2 * std::log(static_cast<double>(lag_one.size())) / draw_count);
  const ArrayXd times = (1 + lag_one) / (1 - lag_one).max(1e-6);
  // Fisher's transformation of a correlation is half the log of its time, with an sd of 1 / sqrt(draw_count).
  return std::max(
      {times[0], std::pow(times.pow(4).mean(), 0.25), times.maxCoeff() * std::exp(-2 * max_noise)});
}

// A feature is the projection on the widest direction, a coordinate or a quantity.
class TrajectorySearch {
 public:
  TrajectorySearch(Pilot& pilot, const TrajectoryRequest& request)
      : pilot_(pilot),
        device_(pilot.get_device()),
        adapts_(!request.step_size),
        parameters_{{request.step_size.value_or(std::pow(pilot.get_dimension(), -0.25)), request.jitter},
                    0,
                    request.integrator},
        widest_direction_(device_, MatrixXd::Ones(pilot.get_dimension(), 1)),
        moments_(device_, 1 + pilot.get_dimension() + pilot.get_quantities().column_count, 2),
        correlations_(device_, moments_.row_count, Eigen::Index{2} * measured_step_count) {
    for (DeviceMatrix& features : features_)
      features = DeviceMatrix(device_, pilot.get_chain_count(), moments_.row_count);
    enqueue_features(features_[0]);
    enqueue_power_iterations(features_[0], 12);
    update_widest_sd(moments_.download());
  }

  const kernels::HmcParameters& get_parameters() const { return parameters_; }

  // Whether one more leapfrog step could add nothing to the last trajectory.
  bool is_long_enough() const { return parameters_.step_size > 0.95 * max_step_size_; }

  // In gradients for an effective draw. Absolute values count half, which is more than the precision of an sd
  // needs.
  double measure_cost(std::uint32_t leapfrog_step_count) {
    parameters_.leapfrog_step_count = leapfrog_step_count;
    const double time = max_turn * widest_sd_ / leapfrog_step_count;
    max_step_size_ = parameters_.compute_step_size(parameters_.rotates() ? std::min(time, max_turn) : time);
    pilot_.set_parameters(to_keyed(parameters_));
    if (adapts_ && !pilot_.is_late())
      pilot_.enqueue_steps(max_settling_step_count, make_rule(0.8, settled_correction));
    enqueue_features(features_[0]);
    for (std::uint32_t step = 0; step < measured_step_count; ++step) {
      pilot_.enqueue_steps(1, make_rule(0.3, 1));
      std::swap(features_[0], features_[1]);
      enqueue_features(features_[0]);
      enqueue_task(device_, kernels::ColumnCorrelations{correlations_.slice_columns(2 * step, 2),
                                                        features_[0], features_[1]});
    }
    enqueue_power_iterations(features_[0], 6);

    const auto moments = moments_.enqueue_download();
    const auto correlations = correlations_.enqueue_download();
    const kernels::AdaptedStep step = pilot_.read_step();
    parameters_.step_size = step.step_size;
    parameters_.max_gradient_norm = step.max_gradient_norm;
    update_widest_sd(*moments);
    const auto estimate_time = [&](Eigen::Index first_column) {
      const MatrixXd columns = (*correlations)(Eigen::all, Eigen::seqN(first_column, measured_step_count, 2));
      return estimate_autocorrelation_time(columns.rowwise().mean(),
                                           1.0 * measured_step_count * pilot_.get_chain_count());
    };
    return std::max(estimate_time(0), estimate_time(1) / 2) * (leapfrog_step_count + overhead_in_gradients);
  }

 private:
  // The rejections of long rotating steps fall on a few regions in the tails, where chains would stall.
  kernels::StepSizeRule make_rule(double gain, double tolerance) const {
    if (!adapts_) return {};
    return {{.long_step_margin = parameters_.rotates() ? 0.1 : 0}, gain, max_step_size_, tolerance, true};
  }

  kernels::MatrixView slice_coordinates(kernels::MatrixView features) const {
    return features.slice_columns(1, pilot_.get_dimension());
  }

  // `first` is the feature that the columns of `source` start at.
  void enqueue_centring(kernels::MatrixView features, std::uint32_t first, kernels::MatrixView source) const {
    enqueue_task(device_, kernels::CentreColumns{
                              features.slice_columns(first, source.column_count), source,
                              moments_.transpose().slice_columns(first, source.column_count).transpose()});
  }

  void enqueue_projection(kernels::MatrixView features) const {
    enqueue_task(device_, kernels::MatrixProduct{features.slice_columns(0, 1), slice_coordinates(features),
                                                 widest_direction_});
  }

  void enqueue_features(kernels::MatrixView features) const {
    enqueue_centring(features, 1, pilot_.get_positions());
    enqueue_centring(features, 1 + pilot_.get_dimension(), pilot_.get_quantities());
    enqueue_projection(features);
  }

  // From the last direction. It leaves the new one's sum of squares in moments_.
  void enqueue_power_iterations(kernels::MatrixView features, int count) const {
    const kernels::MatrixView projection = features.slice_columns(0, 1);
    for (int iteration = 0; iteration < count; ++iteration) {
      enqueue_task(device_, kernels::MatrixProduct{widest_direction_, slice_coordinates(features).transpose(),
                                                   projection});
      enqueue_task(device_, kernels::ColumnNorms{moments_.data, widest_direction_, true});
      enqueue_projection(features);
    }
    enqueue_centring(features, 0, projection);
  }

  // Less what noise adds to the widest direction of a sample: the edge of the Marchenko-Pastur law.
  void update_widest_sd(const MatrixXd& moments) {
    const double chain_count = pilot_.get_chain_count();
    const double typical = moments.col(1).segment(1, pilot_.get_dimension()).mean() / chain_count;
    const double noise = typical * (std::pow(1 + std::sqrt(pilot_.get_dimension() / chain_count), 2) - 1);
    widest_sd_ = std::sqrt(std::max(typical, moments(0, 1) / chain_count - noise));
  }

  Pilot& pilot_;
  const Device& device_;
  bool adapts_;
  kernels::HmcParameters parameters_;
  double widest_sd_ = 1;
  double max_step_size_ = infinity;
  DeviceMatrix widest_direction_;
  DeviceMatrix moments_;                  // a row for each feature
  DeviceMatrix correlations_;             // likewise, with two columns for each measured step
  std::array<DeviceMatrix, 2> features_;  // now and a step before, centred
};

}  // namespace

Trajectory search_trajectories(Pilot& pilot, const TrajectoryRequest& request, std::uint32_t limit) {
  TrajectorySearch search(pilot, request);
  if (request.leapfrog_step_count) {
    for (int repeat = 0; repeat < 2; ++repeat) search.measure_cost(*request.leapfrog_step_count);
    return {search.get_parameters()};
  }
  Trajectory best;
  double min_cost = infinity;
  for (std::uint32_t step_count = 1;;) {
    const double cost = search.measure_cost(step_count);
    if (step_count == 1 || cost < min_gain * min_cost) {
      min_cost = cost;
      best.parameters = search.get_parameters();
    }
    // An effective draw takes about one trajectory at the least.
    step_count += std::max(1U, step_count / 2);
    if (search.is_long_enough() || step_count + overhead_in_gradients > min_cost || pilot.is_late())
      return best;
    if (step_count > limit) return {best.parameters, true};
  }
}

}  // namespace manychain
