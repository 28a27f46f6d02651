// Synthetic data for the models that read a table.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "host/core/spelling.hpp"
#include "host/io/design.hpp"
#include "host/models/zip.hpp"
#include "manychain/errors.hpp"
#include "manychain/simulate.hpp"

namespace manychain {
namespace {

// Coefficients that `options` does not give are drawn from N(0, sd^2).
std::vector<double> generate_coefficients(const TableSimulation& options, double sd, RandomSource& random) {
  if (options.rows == 0) throw InputError(format_option("rows") + " must be at least 1");
  const std::size_t column_count =
      options.coefficients.empty() ? options.columns : options.coefficients.size();
  if (column_count < 1 || column_count > max_coefficient_count) {
    throw InputError(fmt::format("{} must be from 1 to {}", format_option("columns"), max_coefficient_count));
  }
  if (!std::ranges::all_of(options.coefficients, [](double value) { return std::abs(value) <= 1e50; })) {
    throw InputError(format_option("coefficients") + " must be finite numbers, at most 1e50");
  }
  std::vector<double> coefficients = options.coefficients;
  while (coefficients.size() < column_count) coefficients.push_back(sd * random.normal());
  return coefficients;
}

double draw_noise(Link link, RandomSource& random) {
  const double u = random.uniform();
  return link == Link::probit ? kernels::normal_quantile(u) : std::log(u / (1 - u));
}

// Counts the arrivals of a unit-rate Poisson process in a time of `mean`.
std::uint32_t draw_poisson(double mean, RandomSource& random) {
  std::uint32_t count = 0;
  while ((mean += std::log(random.uniform())) > 0) ++count;
  return count;
}

}  // namespace

Truth simulate_regression(Link link, const TableSimulation& options, std::ostream& csv) {
  RandomSource random(options.seed, get_stream_id(StreamPurpose::simulation));
  // This scale keeps the linear predictor's variance near 1.
  const std::vector<double> coefficients =
      generate_coefficients(options, 1 / std::sqrt(options.columns), random);
  Truth truth{{"Intercept", coefficients[0]}};
  for (std::size_t j = 1; j < coefficients.size(); ++j)
    csv << truth.emplace_back(NamedValue{fmt::format("x{}", j), coefficients[j]}).name << ',';
  csv << "y\n";
  std::string line;
  for (std::uint32_t row = 0; row < options.rows && csv; ++row) {
    line.clear();
    double latent = coefficients[0] + draw_noise(link, random);
    for (std::size_t j = 1; j < coefficients.size(); ++j) {
      const double predictor = std::round(random.normal() * 1e5) / 1e5;
      latent += coefficients[j] * predictor;
      fmt::format_to(std::back_inserter(line), "{},", predictor);
    }
    csv << line << (latent >= 0 ? "1\n" : "0\n");
  }
  return truth;
}

Truth simulate_zip(const TableSimulation& options, std::ostream& csv) {
  check_count_table_size(options.rows, options.columns);
  RandomSource random(options.seed, get_stream_id(StreamPurpose::simulation));
  const std::vector<double> parameters = draw_zip_prior(options.rows, options.columns, random);
  const std::span<const double> beta = std::span(parameters).subspan(options.rows, options.columns);
  const std::span<const double> pi = std::span(parameters).last(options.columns);
  csv << "row";
  for (std::uint32_t j = 1; j <= options.columns; ++j) csv << ",c" << j;
  for (std::uint32_t i = 0; i < options.rows && csv; ++i) {
    std::string line = fmt::format("\nr{}", i + 1);
    for (std::uint32_t j = 0; j < options.columns; ++j)
      fmt::format_to(std::back_inserter(line), ",{}",
                     random.uniform() < pi[j] ? 0 : draw_poisson(parameters[i] * beta[j], random));
    csv << line;
  }
  csv << '\n';
  Truth truth;
  for (std::string& name : list_zip_parameter_names(options.rows, options.columns))
    truth.push_back({std::move(name), parameters[truth.size()]});
  return truth;
}

Truth simulate_missing_covariates(const TableSimulation& options, double noise_sd, double missing,
                                  std::ostream& csv) {
  if (!(noise_sd > 0 && noise_sd <= 1e50))
    throw InputError(format_option("noise_sd") + " must be above 0, and at most 1e50");
  if (!(missing >= 0 && missing < 1))
    throw InputError(format_option("missing") + " must be from 0 to below 1");
  RandomSource random(options.seed, get_stream_id(StreamPurpose::simulation));
  const std::vector<double> coefficients = generate_coefficients(options, 2, random);
  const std::size_t column_count = coefficients.size();
  Truth truth(2 * column_count);
  for (std::size_t j = 0; j < column_count; ++j) {
    truth[j] = {fmt::format("x{}", j + 1), coefficients[j]};
    truth[column_count + j] = {fmt::format("pi[x{}]", j + 1), 0.2 + 0.6 * random.uniform()};
    csv << truth[j].name << ',';
  }
  csv << "y\n";
  for (std::uint32_t row = 0; row < options.rows && csv; ++row) {
    std::string line;
    double response = noise_sd * random.normal();
    for (std::size_t j = 0; j < column_count; ++j) {
      const bool is_one = random.uniform() < truth[column_count + j].value;
      response += is_one ? coefficients[j] : 0;
      line += random.uniform() < missing ? "," : is_one ? "1," : "0,";
    }
    csv << line << fmt::format("{:.10g}\n", response);
  }
  return truth;
}

}  // namespace manychain
