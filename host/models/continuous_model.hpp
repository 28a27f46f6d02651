// The capabilities of a model with a density and a gradient on real vectors.
#pragma once

#include <mutex>

#include "host/models/evaluator.hpp"
#include "host/models/model.hpp"

namespace manychain {

// What a search for modes depends on.
struct SearchRequest {
  std::uint64_t seed = 0;
  bool is_local = false;  // one mode is enough

  bool operator==(const SearchRequest&) const = default;
};

struct Approximation {
  // The posterior is roughly standard normal under the first. Some chains start in each of the others, so
  // that the diagnostics show whether they mix with the rest.
  std::vector<Metric> modes;
  Coordinates reported;  // only the offsets and units, unless they follow the adaptation
};

enum class MetricSupport {
  none,    // the uploaded model is already whitened, and ignores the metric
  folded,  // into the data, so that every kind costs the same
  applied  // in each evaluation
};

class ContinuousModel : public Model {
 public:
  // The last one is cached. That of a log-concave model serves every request.
  std::shared_ptr<const Approximation> get_approximation(const SearchRequest& request = {},
                                                         const Monitor& monitor = Monitor()) const;

  virtual MetricSupport get_metric_support() const = 0;

  virtual DeviceModel upload(const Coordinates& coordinates, const Device& device, Precision precision,
                             const Monitor& monitor) const = 0;

  // On the CPU in double, in the model's own coordinates.
  virtual BatchEvaluator make_evaluator(const Monitor& monitor) const;

  // With every normalising constant, for a model whose module omits some.
  virtual std::optional<double> get_origin_log_density() const { return std::nullopt; }

  // Maps rows of positions to the coordinates of the model that `upload` makes under `metric`.
  virtual Eigen::MatrixXd whiten(const Metric& metric, const Eigen::MatrixXd& positions) const {
    return metric.whiten(positions);
  }

  // The log of the Jacobian determinant of the inverse of `whiten`.
  virtual double compute_log_volume(const Metric& metric) const { return metric.compute_log_determinant(); }

  // Offsets and units that suit the adapted metric, for a model whose approximation may be far off.
  virtual std::optional<Coordinates> choose_adapted_units(const Metric& /*metric*/, Precision /*precision*/,
                                                          const Monitor& /*monitor*/) const {
    return std::nullopt;
  }

  // About the centre of `mode`: the metric under which the parameters have unit covariance, given the model's
  // latent variables.
  virtual Metric compute_latent_metric(const Metric& mode, const Monitor& /*monitor*/) const { return mode; }

  // `uploaded`, which is in mixed precision, with the data of a reduced force; nothing if it has none.
  virtual std::optional<DeviceModel> add_reduced_force(const DeviceModel& /*uploaded*/,
                                                       const Device& /*device*/) const {
    return std::nullopt;
  }

 protected:
  virtual Approximation approximate(const SearchRequest& request, const Monitor& monitor) const = 0;

  // Null if there has been no search.
  std::shared_ptr<const Approximation> get_cached_approximation() const;

  BatchEvaluator make_cpu_evaluator(DeviceModel uploaded, const Device& cpu, const Monitor& monitor) const;

 private:
  mutable std::mutex cache_mutex_;
  mutable SearchRequest cached_request_;
  mutable std::shared_ptr<const Approximation> cached_approximation_;
};

}  // namespace manychain
