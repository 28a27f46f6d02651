// Regression with missing binary covariates, as a model.
#include <fmt/format.h>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/em/em_search.hpp"
#include "host/io/incomplete.hpp"
#include "host/models/model.hpp"

namespace manychain {
namespace {

class MissingCovariatesModel final : public Model {
 public:
  explicit MissingCovariatesModel(IncompleteTable table)
      : em_(std::move(table.problem)), names_(std::move(table.names)) {
    description_.name = "missing-covariates";
    description_.notes = std::move(table.notes);
    for (std::size_t j = 0, count = names_.size(); j < count; ++j)
      names_.push_back(fmt::format("pi[{}]", names_[j]));
  }

  std::vector<Setting> settings() const override { return {}; }

  OptimizeResult find_mode(const OptimizeOptions& options) const override {
    const EmSearch search = search_for_mode(em_, options);
    OptimizeResult result;
    result.log_posterior = search.best.log_posterior;
    result.iterations = search.best.iterations;
    for (Eigen::Index j = 0; j < search.best.parameters.size(); ++j)
      result.estimates.push_back({names_[j], search.best.parameters[j]});
    result.converged = search.best.has_converged && search.best_start_count > 1;
    if (!search.best.has_converged) {
      result.warnings.push_back(fmt::format("EM had not settled after {} steps. A longer {} may be enough.",
                                            result.iterations, format_option("time_limit")));
    } else if (search.best_start_count < search.start_count) {
      result.warnings.push_back(fmt::format(
          "{} of {} starts reached this mode, and the others stopped lower{}.", search.best_start_count,
          search.start_count, result.converged ? "" : ", so there may be a higher one"));
    }
    const double residual_sd = em_.compute_residual_scale(search.best.parameters);
    if (residual_sd > 2 * em_.noise_sd()) {
      result.warnings.push_back(
          fmt::format("the residuals have an sd of {:.3g}, but {} is {}. The model has no intercept.",
                      residual_sd, format_option("noise_sd"), em_.noise_sd()));
    }
    return result;
  }

 private:
  EmSteps em_;
  std::vector<std::string> names_;
};

}  // namespace

ModelPointer read_missing_covariates(Source table, const MissingCovariatesOptions& options) {
  return std::make_shared<MissingCovariatesModel>(
      encode_incomplete_table(read_table(std::move(table), {.decimal_mark = options.decimal_mark}), options));
}

}  // namespace manychain
