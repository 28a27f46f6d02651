#include "host/driver/spooled_draws.hpp"

#include <cmath>

#include "host/driver/resampling.hpp"

namespace manychain {
namespace {

using kernels::SumLayout;

class SpooledDraws final : public Draws {
 public:
  SpooledDraws(std::shared_ptr<const DrawSpool> spool, const ChainBatch& batch)
      : spool_(std::move(spool)),
        measured_count_(batch.get_layout().measured_count),
        first_measured_column_(spool_->get_column(batch.get_first_measured_slot())),
        is_weighted_(batch.get_layout().is_weighted) {
    chains = spool_->get_chain_count();
    per_chain = spool_->get_draw_count();
    for (const Quantity& quantity : spool_->get_request().quantities) quantities.push_back(quantity.name);
    statistics = {"move_rate"};
    if (batch.get_state_layout().has_log_density) {
      log_density_column_ = spool_->get_column(batch.get_state_layout().log_density_slot);
      statistics.insert(statistics.end(), {"acceptance_rate", "diverging", "lp"});
    }
    if (is_weighted_) statistics.emplace_back("log_weight");
  }

  void read(std::size_t first_row, std::size_t count, double* quantity_values,
            double* statistic_values) const override {
    check_range(first_row, count);
    const std::size_t column_count = spool_->get_column_count();
    const std::size_t chunk_row_count = doubles_per_chunk / column_count + 1;
    for (std::size_t done = 0; done < count; done += chunk_row_count) {
      const std::vector<double> stored =
          spool_->read(first_row + done, std::min(chunk_row_count, count - done));
      for (std::size_t start = 0; start < stored.size(); start += column_count) {
        if (quantity_values != nullptr) write_quantities(&stored[start], quantity_values);
        if (statistic_values != nullptr) write_statistics(&stored[start], statistic_values);
      }
    }
  }

 private:
  static constexpr std::size_t doubles_per_chunk = 1 << 20;

  double get_tracked_value(const double* row, std::uint32_t tracked) const {
    if (tracked < measured_count_) return row[first_measured_column_ + tracked];
    const IndicatorLocation location = spool_->get_request().indicators[tracked - measured_count_];
    const auto word =
        static_cast<std::uint32_t>(static_cast<std::int64_t>(row[spool_->get_column(location.slot)]));
    return (word & location.mask) == location.bits ? 1 : 0;
  }

  void write_quantities(const double* row, double*& next) const {
    for (const Quantity& quantity : spool_->get_request().quantities)
      *next++ = quantity.at(quantity.tracked ? get_tracked_value(row, *quantity.tracked) : 0);
  }

  void write_statistics(const double* row, double*& next) const {
    const double step_count = spool_->get_request().thin;
    *next++ = row[SumLayout::moves_slot] / step_count;
    if (log_density_column_) {
      *next++ = std::min(1.0, row[SumLayout::acceptance_slot] / step_count);
      *next++ = row[SumLayout::divergences_slot] > 0 ? 1 : 0;
      *next++ = row[*log_density_column_];
    }
    if (is_weighted_) *next++ = std::log(row[spool_->get_column_count() - 1]);
  }

  std::shared_ptr<const DrawSpool> spool_;
  std::uint32_t measured_count_;
  std::size_t first_measured_column_;
  std::optional<std::size_t> log_density_column_;
  bool is_weighted_;
};

}  // namespace

std::shared_ptr<const Draws> make_draws(std::shared_ptr<const DrawSpool> spool, const ChainBatch& batch) {
  std::shared_ptr<const Draws> draws = std::make_shared<SpooledDraws>(std::move(spool), batch);
  return batch.get_layout().is_weighted ? resample_draws(std::move(draws)) : draws;
}

}  // namespace manychain
