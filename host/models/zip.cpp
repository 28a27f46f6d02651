#include "host/models/zip.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <ranges>

#include "host/core/digest.hpp"
#include "host/models/initial_points.hpp"
#include "kernels/models/count_table_data.hpp"

namespace manychain {

ZipModel::ZipModel(const Counts& counts)
    : row_count_(counts.row_count),
      column_count_(counts.column_count),
      totals_(row_count_ + column_count_),
      first_zero_{0} {
  for (std::uint32_t column = 0; column < column_count_; ++column) {
    for (std::uint32_t row = 0; row < row_count_; ++row) {
      const double count = counts.cells[std::size_t{column} * row_count_ + row];
      totals_[row] += count;
      totals_[row_count_ + column] += count;
      if (count > 1) log_factorial_sum_ += std::lgamma(count + 1);
      if (count == 0) zero_rows_.push_back(row);
    }
    first_zero_.push_back(static_cast<std::uint32_t>(zero_rows_.size()));
  }
  description_.name = description_.module = "zip";
  description_.notes = counts.notes;
  description_.notes.facts.push_back({"prior", "alpha and beta ~ Gamma(1, 1), pi ~ Beta(1, 1)"});
  std::vector<std::string> names = list_zip_parameter_names(row_count_, column_count_);
  description_.dimension = static_cast<std::uint32_t>(names.size());
  names.insert(names.end(), {"sum-alpha", "sum-beta"});
  for (std::string& name : names)
    description_.quantities.push_back({std::move(name), description_.measured_count++});
  description_.step_seconds = 0.8e-9 * static_cast<double>(zero_rows_.size()) +
                              0.1e-9 * static_cast<double>(counts.cells.size()) +
                              3e-9 * (row_count_ + 3 * column_count_);
}

DeviceModel ZipModel::upload(const Device& device) const {
  const DeviceBuffer totals(device, totals_);
  const DeviceBuffer first_zero(device, first_zero_);
  const DeviceBuffer zero_rows(device, zero_rows_);
  const kernels::CountTableData data{row_count_, column_count_, totals.data<double>(),
                                     first_zero.data<std::uint32_t>(), zero_rows.data<std::uint32_t>()};
  return {std::make_shared<kernels::CountTableData>(data), {totals, first_zero, zero_rows}};
}

double ZipModel::compute_count_sum() const {
  return std::accumulate(totals_.begin(), totals_.begin() + row_count_, 0.0);
}

double ZipModel::compute_log_constant() const {
  double log_constant = -log_factorial_sum_;
  for (const auto [begin, end] : std::views::pairwise(first_zero_))
    log_constant -= std::log1p(row_count_ - (end - begin));
  return log_constant;
}

// The Gibbs sampler works on the constrained scale.
std::vector<double> ZipModel::unconstrain(std::vector<double> values) const {
  for (std::size_t j = 0; j < values.size(); ++j)
    require_inside(description_.quantities[j].name, values[j], 0,
                   j < row_count_ + column_count_ ? infinity : 1);
  return values;
}

std::vector<Setting> ZipModel::settings() const {
  return {{"data", Digest().add_all(totals_).add_all(first_zero_).add_all(zero_rows_).hex()}};
}

std::vector<std::string> list_zip_parameter_names(std::uint32_t row_count, std::uint32_t column_count) {
  std::vector<std::string> names;
  for (const auto& [name, count] :
       {std::pair{"alpha", row_count}, {"beta", column_count}, {"pi", column_count}}) {
    for (std::uint32_t i = 1; i <= count; ++i) names.push_back(fmt::format("{}[{}]", name, i));
  }
  return names;
}

std::vector<double> draw_zip_prior(std::uint32_t row_count, std::uint32_t column_count,
                                   RandomSource& random) {
  std::vector<double> parameters(row_count + std::size_t{2} * column_count);
  for (std::size_t k = 0; k < parameters.size(); ++k)
    parameters[k] = k < row_count + column_count ? -std::log(random.uniform()) : random.uniform();
  return parameters;
}

ModelPointer read_zip(Source counts, bool drop_missing, const CountLayout& layout) {
  return std::make_shared<ZipModel>(read_counts(std::move(counts), drop_missing, layout));
}

}  // namespace manychain
