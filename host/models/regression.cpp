// Probit and logit regression as a model.
#include <fmt/format.h>

#include <numbers>

#include "host/core/digest.hpp"
#include "host/io/design.hpp"
#include "host/models/regression_prior.hpp"
#include "host/models/regression_upload.hpp"
#include "host/models/whitening.hpp"
#include "host/runtime/discovery.hpp"
#include "host/runtime/thread_pool.hpp"

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

class RegressionModel final : public ContinuousModel {
 public:
  RegressionModel(Design design, const RegressionOptions& options, std::size_t thread_count)
      : thread_count_(thread_count) {
    const auto row_count = static_cast<Index>(design.successes.size());
    const auto column_count = static_cast<Index>(design.names.size());
    RegressionPrior prior = make_prior(design, options);
    prior_ = prior.given_covariance.empty()
                 ? Setting{"prior_sd", options.prior_sd ? fmt::to_string(*options.prior_sd) : "", true}
                 : Setting{"prior covariance", Digest().add_all(prior.given_covariance).hex()};
    VectorXd signs(row_count);
    for (Index row = 0; row < row_count; ++row) signs[row] = design.successes[row] ? 1 : -1;
    minority_count_ = (static_cast<double>(row_count) - std::abs(signs.sum())) / 2;
    problem_ = {options.link,
                signs.asDiagonal() * Eigen::Map<MatrixXd>(design.values.data(), row_count, column_count),
                std::move(prior.root)};
    design.values = std::vector<double>();

    description_.name = description_.module = options.link == Link::probit ? "probit" : "logit";
    description_.is_log_concave = true;
    description_.splits_rows = true;
    description_.notes = std::move(design.notes);
    description_.notes.facts.push_back({"prior", prior.text});
    for (std::uint32_t j = 0; j < design.names.size(); ++j)
      description_.quantities.push_back({design.names[j], j});
    description_.measured_count = description_.dimension = static_cast<std::uint32_t>(column_count);
    description_.step_seconds = static_cast<double>(row_count + 2 * column_count) *
                                (1e-9 + 0.08e-9 * static_cast<double>(column_count));
  }

  void precompute(const Monitor& monitor) const override { get_approximation({}, monitor); }

  std::vector<Setting> settings() const override {
    Digest data;
    for (const Quantity& quantity : description_.quantities) data.add(quantity.name).add("\n");
    data.add(view_bytes(std::span(problem_.design.data(), problem_.design.size())));
    return {{"data", data.hex()}, prior_};
  }

  OptimizeResult find_mode(const OptimizeOptions& options) const override {
    const Monitor monitor({}, options.time_limit);
    const Mode mode = run_newton(1e-10, monitor);
    OptimizeResult result;
    result.log_posterior = mode.log_density;
    result.iterations = mode.iterations;
    for (const Quantity& quantity : description_.quantities)
      result.estimates.push_back({quantity.name, mode.transform.centre[*quantity.tracked]});
    result.converged = mode.distance < 1e-6;
    if (!result.converged)
      result.warnings.push_back(
          fmt::format("Newton's method stopped {:.2g} sds from the mode.", mode.distance));
    const std::string cause = describe_separation(mode.transform);
    if (!cause.empty()) result.warnings.push_back(cause + " The mode is then a poor summary; use sample.");
    return result;
  }

  MetricSupport get_metric_support() const override { return MetricSupport::folded; }

  DeviceModel upload(const Coordinates& coordinates, const Device& device, Precision precision,
                     const Monitor& monitor) const override {
    return upload_regression(problem_, coordinates.metric.to_dense(description_.dimension), coordinates,
                             device, precision, monitor);
  }

  // Every row has probability 1/2 there, and the prior's root is triangular.
  std::optional<double> get_origin_log_density() const override {
    return problem_.prior_root.diagonal().array().abs().log().sum() -
           0.5 * description_.dimension * std::log(2 * std::numbers::pi) -
           static_cast<double>(problem_.design.rows()) * std::numbers::ln2;
  }

  std::unique_ptr<Model> make_self_test_model() const override {
    const Index row_count = std::min(problem_.design.rows(), self_test_row_count);
    return std::unique_ptr<Model>(new RegressionModel(*this, row_count));
  }

  MixingObstacle find_obstacle(const std::vector<std::uint32_t>& /*tracked*/) const override {
    const auto row_count = static_cast<double>(problem_.design.rows());
    const std::shared_ptr<const Approximation> laplace = get_cached_approximation();
    const std::string cause = minority_count_ < rare_fraction * row_count
                                  ? fmt::format("Events are rare: {} of {} rows have the rarer outcome.",
                                                minority_count_, row_count)
                              : laplace
                                  ? describe_separation(laplace->modes[0].to_dense(description_.dimension))
                                  : "";
    return {cause, cause.empty() ? "" : "Try a narrower prior."};
  }

 private:
  static constexpr double whitening_tolerance = 0.01;
  static constexpr double rare_fraction = 0.02;
  static constexpr double min_information_fraction = 0.01;
  static constexpr Index max_diagnosis_flop_count = 1 << 29;
  static constexpr Index self_test_row_count = 4200;  // enough for a GPU to split them over blocks

  // Takes evenly spaced rows of `full_model`, and uses its coordinates.
  RegressionModel(const RegressionModel& full_model, Index row_count)
      : thread_count_(1),
        problem_{full_model.problem_.link,
                 full_model.problem_.design(
                     Eigen::seqN(0, row_count, full_model.problem_.design.rows() / row_count),
                     Eigen::seqN(0, full_model.problem_.design.cols())),
                 full_model.problem_.prior_root},
        full_approximation_(full_model.get_approximation()) {
    description_ = full_model.description_;
  }

  Mode run_newton(double tolerance, const Monitor& monitor) const {
    ThreadPool pool(thread_count_);
    return find_newton_mode(problem_, estimate_mode(problem_, pool, monitor), tolerance, pool, monitor);
  }

  Approximation approximate(const SearchRequest& /*request*/, const Monitor& monitor) const override {
    if (full_approximation_) return *full_approximation_;
    Approximation laplace;
    AffineTransform mode = run_newton(whitening_tolerance, monitor).transform;
    const VectorXd sds = mode.scale.rowwise().norm();
    laplace.reported = {{mode.centre.begin(), mode.centre.end()}, {sds.begin(), sds.end()}};
    laplace.modes.emplace_back(std::move(mode));
    return laplace;
  }

  // The test for near separation is limited to as many directions as take a fraction of a second.
  std::string describe_separation(const AffineTransform& mode) const {
    if (((problem_.design * mode.centre).array() > 0).all())
      return "The data show separation: some coefficients predict every row, so only the prior bounds them.";
    // Along each column of the scale, the ratio of the posterior precision to the precision given the latent
    // variables.
    const Index row_count = problem_.design.rows() + problem_.prior_root.rows();
    for (Index j = 0; j < mode.scale.cols() && row_count * j * j < max_diagnosis_flop_count; ++j) {
      const auto direction = mode.scale.col(j).head(j + 1);
      const double latent_precision = (problem_.design.leftCols(j + 1) * direction).squaredNorm() +
                                      (problem_.prior_root.leftCols(j + 1) * direction).squaredNorm();
      if (1 / latent_precision < min_information_fraction)
        return "The data show near separation: some rows are predicted almost perfectly.";
    }
    return "";
  }

  Metric compute_latent_metric(const Metric& mode, const Monitor& monitor) const override {
    ThreadPool pool(thread_count_);
    return Metric({mode.centre,
                   compute_whitening_scale(problem_, VectorXd::Ones(problem_.design.rows()), pool, monitor)});
  }

  std::optional<DeviceModel> add_reduced_force(const DeviceModel& uploaded,
                                               const Device& device) const override {
    return add_reduced_design(uploaded, problem_.link, device);
  }

  std::size_t thread_count_;  // each use creates its own pool, as callers may share the model
  RegressionProblem problem_;
  double minority_count_ = 0;
  std::shared_ptr<const Approximation> full_approximation_;  // for the self-test's model
  Setting prior_;
};

}  // namespace

ModelPointer read_regression(Source table, const RegressionOptions& options) {
  ThreadPool pool(choose_thread_count(options.threads));
  return std::make_shared<RegressionModel>(read_design(std::move(table), options, &pool), options,
                                           pool.threads());
}

}  // namespace manychain
