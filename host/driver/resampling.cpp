#include "host/driver/resampling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <span>
#include <stdexcept>
#include <utility>

namespace manychain {
namespace {

class ResampledDraws final : public Draws {
 public:
  ResampledDraws(std::shared_ptr<const Draws> source, std::size_t max_index_size)
      : Draws(*source), block_row_count_(rows() / max_index_size + 1) {
    weighted = std::move(source);
  }

  void read(std::size_t first_row, std::size_t count, double* of_quantities,
            double* of_statistics) const override {
    check_range(first_row, count);
    if (count == 0) return;
    const std::vector<double>& index = index_.get();
    const double total = index.back();
    // An output row copies the source row at which the cumulative weight passes its threshold.
    const auto get_threshold = [&](std::size_t row) {
      return (static_cast<double>(row) + 0.5) / static_cast<double>(rows()) * total;
    };
    const auto find_block = [&](std::size_t row) -> std::size_t {
      return std::ranges::upper_bound(index, get_threshold(row)) - index.begin() - 1;
    };
    const std::size_t end_row = first_row + count;
    const std::size_t first_block = find_block(first_row);
    const std::size_t end_source_row = std::min(rows(), (find_block(end_row - 1) + 1) * block_row_count_);
    std::size_t row = first_row;
    double cumulative = index[first_block];
    const auto copy_row = [&](std::span<const double> row_values, std::span<const double> row_statistics) {
      cumulative += std::exp(row_statistics.back());
      for (; row < end_row && get_threshold(row) < cumulative; ++row) {
        if (of_quantities != nullptr) of_quantities = std::ranges::copy(row_values, of_quantities).out;
        if (of_statistics == nullptr) continue;
        of_statistics = std::ranges::copy(row_statistics, of_statistics).out;
        of_statistics[-1] = 0;
      }
    };
    visit_source_rows(first_block * block_row_count_, end_source_row, of_quantities != nullptr, copy_row);
  }

 private:
  template <class Visit>
  void visit_source_rows(std::size_t first_row, std::size_t end_row, bool needs_values, Visit visit) const {
    constexpr std::size_t chunk_size = 1 << 20;
    const std::size_t value_count = needs_values ? quantities.size() : 0;
    const std::size_t statistic_count = statistics.size();
    const std::size_t chunk_row_count =
        std::min(end_row - first_row, chunk_size / (value_count + statistic_count) + 1);
    std::vector<double> chunk_values(chunk_row_count * value_count);
    std::vector<double> chunk_statistics(chunk_row_count * statistic_count);
    for (std::size_t row = first_row; row < end_row; row += chunk_row_count) {
      const std::size_t row_count = std::min(chunk_row_count, end_row - row);
      weighted->read(row, row_count, needs_values ? chunk_values.data() : nullptr, chunk_statistics.data());
      for (std::size_t i = 0; i < row_count; ++i) {
        visit(std::span(chunk_values).subspan(i * value_count, value_count),
              std::span(chunk_statistics).subspan(i * statistic_count, statistic_count));
      }
    }
  }

  // The cumulative weight before each block of rows, and then the total. read() repeats the same additions in
  // the same order, so it reproduces these values exactly.
  std::vector<double> build_index() const {
    std::vector<double> index;
    double cumulative = 0;
    std::size_t row = 0;
    visit_source_rows(0, rows(), false, [&](auto /*row_values*/, std::span<const double> row_statistics) {
      if (row++ % block_row_count_ == 0) index.push_back(cumulative);
      cumulative += std::exp(row_statistics.back());
    });
    if (!std::isnormal(cumulative))
      throw std::runtime_error(fmt::format("cannot resample draws whose weights sum to {}", cumulative));
    index.push_back(cumulative);
    return index;
  }

  std::size_t block_row_count_;
  // Built at the first read, so that an interrupted run does not wait for it.
  std::shared_future<std::vector<double>> index_ =
      std::async(std::launch::deferred, [this] { return build_index(); });
};

}  // namespace

std::shared_ptr<const Draws> resample_draws(std::shared_ptr<const Draws> weighted,
                                            std::size_t max_index_size) {
  return std::make_shared<ResampledDraws>(std::move(weighted), max_index_size);
}

}  // namespace manychain
