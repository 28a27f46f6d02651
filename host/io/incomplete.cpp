#include "host/io/incomplete.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/io/columns.hpp"
#include "host/io/design.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double default_prior_scale = 2.5;

void check_scale(const std::string& option, double value) {
  if (!(value >= 1e-50 && value <= 1e50))
    throw InputError(fmt::format("{} must be from 1e-50 to 1e50", option));
}

Eigen::VectorXd parse_binary_column(const Table& table, const Column& column) {
  Eigen::VectorXd values =
      Eigen::VectorXd::Constant(static_cast<Eigen::Index>(table.get_row_count()), no_value);
  for (Eigen::Index row = 0; row < values.size(); ++row) {
    if (column.kinds[row] == CellKind::missing) continue;
    const bool is_text = column.kinds[row] == CellKind::text;
    const std::optional<bool> word = is_text ? parse_binary(column.text(row)) : std::nullopt;
    values[row] = is_text ? (word ? static_cast<double>(*word) : -1) : column.cells[row];
    if (values[row] != 0 && values[row] != 1) {
      throw InputError(fmt::format("{}: a covariate is 0, 1 or empty, not {}; choose the columns with {}",
                                   table.format_location(column, row),
                                   is_text ? quote(column.text(row)) : fmt::format("{}", values[row]),
                                   format_option("predictors")));
    }
  }
  if (values.array().isNaN().all())
    throw InputError(fmt::format("{}: column {} is all missing; leave it out with {}", table.source,
                                 quote(column.name), format_option("predictors")));
  return values;
}

std::vector<ModelFact> collect_facts(const Table& table, const std::vector<const Column*>& columns,
                                     const IncompleteRegression& problem, const std::string& response) {
  const auto missing = problem.covariates.array().isNaN();
  return {
      {"rows", fmt::format("{}; {} entries are missing, at most {} in a row", describe_rows(table, columns),
                           missing.count(), missing.rowwise().count().maxCoeff())},
      {"response", fmt::format("{}, with noise sd {} and no intercept", response, problem.noise_sd)},
      {"prior", fmt::format("each coefficient N(0, {:.4g}^2), each pi uniform", problem.prior_sd)}};
}

}  // namespace

IncompleteTable encode_incomplete_table(Table table, const MissingCovariatesOptions& options) {
  check_scale(format_option("noise_sd"), options.noise_sd);
  if (options.prior_sd) check_scale(format_option("prior_sd"), *options.prior_sd);
  const Column& response = table.column(options.response);
  const std::vector<const Column*> columns = select_predictors(table, options.response, options.predictors);
  if (columns.empty() || columns.size() > max_coefficient_count)
    throw InputError(fmt::format("{}: there are {} covariates; the model takes 1 to {}", table.source,
                                 columns.size(), max_coefficient_count));
  InputNotes notes;
  handle_missing_cells(table, {&response}, options.drop_missing, "fill in the response", notes);
  require_numbers(table, response);

  const auto row_count = static_cast<Eigen::Index>(table.get_row_count());
  IncompleteRegression problem{{row_count, columns.size()},
                               Eigen::Map<const Eigen::VectorXd>(response.cells.data(), row_count),
                               options.noise_sd,
                               0};
  problem.prior_sd = options.prior_sd.value_or(
      default_prior_scale * std::max(options.noise_sd, problem.response.norm() / std::sqrt(row_count)));
  for (Eigen::Index j = 0; j < problem.covariates.cols(); ++j)
    problem.covariates.col(j) = parse_binary_column(table, *columns[j]);
  for (Eigen::Index row = 0; row < row_count; ++row) {
    const auto missing = static_cast<std::size_t>(problem.covariates.row(row).array().isNaN().count());
    if (missing <= max_missing_per_row) continue;
    throw InputError(fmt::format(
        "{}, line {}: {} entries are missing, and the limit is {} in a row, since each doubles the work",
        table.source, table.lines[row], missing, max_missing_per_row));
  }
  const std::vector<ModelFact> facts = collect_facts(table, columns, problem, response.name);
  notes.facts.insert(notes.facts.begin(), facts.begin(), facts.end());
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  return {std::move(problem), std::move(names), std::move(notes)};
}

}  // namespace manychain
