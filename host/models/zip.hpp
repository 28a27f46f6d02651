// The zero-inflated Poisson table.
#pragma once

#include "host/core/random_source.hpp"
#include "host/io/counts.hpp"
#include "host/models/model.hpp"
#include "manychain/models.hpp"

namespace manychain {

// Both use the order: alpha by row, beta by column, pi by column.
std::vector<std::string> list_zip_parameter_names(std::uint32_t row_count, std::uint32_t column_count);
std::vector<double> draw_zip_prior(std::uint32_t row_count, std::uint32_t column_count, RandomSource& random);

class ZipModel final : public Model {
 public:
  explicit ZipModel(const Counts& counts);

  std::vector<Setting> settings() const override;
  std::vector<double> unconstrain(std::vector<double> values) const override;
  DeviceModel upload(const Device& device) const;
  Start draw_from_prior(RandomSource& random) const {
    return draw_zip_prior(row_count_, column_count_, random);
  }
  double compute_count_sum() const;

  // The log of the terms that a ladder's levels share: the counts' factorials, and the prior probability that
  // no non-zero cell is a structural zero.
  double compute_log_constant() const;

 private:
  std::uint32_t row_count_;
  std::uint32_t column_count_;
  std::vector<double> totals_;
  std::vector<std::uint32_t> first_zero_;
  std::vector<std::uint32_t> zero_rows_;
  double log_factorial_sum_ = 0;
};

}  // namespace manychain
