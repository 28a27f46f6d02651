// The draws behind a summary, on the model's own scale.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace manychain {

// A row is one draw. The rows of the first chain come first, in order.
class Draws {
 public:
  virtual ~Draws() = default;

  std::size_t rows() const { return std::size_t{chains} * per_chain; }

  // Fills in `count` rows of the quantities and of the statistics, row after row. Either may be null.
  // Several threads may call it at once.
  virtual void read(std::size_t first_row, std::size_t count, double* quantity_values,
                    double* statistic_values) const = 0;

  std::uint32_t chains = 0;
  std::uint32_t per_chain = 0;
  std::vector<std::string> quantities;

  // move_rate; then acceptance_rate, diverging and lp if the kernel has an accept step; then log_weight if
  // the kernel is a weighted one. The rates are over the steps since the draw before.
  std::vector<std::string> statistics;

  // A weighted kernel's draws are resampled, so their log_weight is 0. These are the originals, which are
  // valid only with their weights. Null for other kernels.
  std::shared_ptr<const Draws> weighted;

 protected:
  void check_range(std::size_t first_row, std::size_t count) const {
    if (first_row > rows() || count > rows() - first_row)
      throw std::out_of_range("first_row + count exceeds the number of draws");
  }
};

// Throws InputError unless the path ends in .csv or .npz, can be written, and is none of the others.
void check_draws_path(const std::string& path, const std::vector<std::string>& others = {});

// Writes the file atomically. Throws Interrupted once `stop` is true.
void write_draws(const Draws& draws, const std::string& path, const std::atomic<bool>* stop = nullptr,
                 std::optional<std::uint32_t> threads = {});

}  // namespace manychain
