// A range of recorded steps: the sums at its end, and at the earlier steps that its errors need.
#pragma once

#include <optional>

#include "host/core/rounding_errors.hpp"
#include "host/io/archive.hpp"
#include "host/runtime/chain_statistics.hpp"

namespace manychain {

// With fewer superchains, their spread is too noisy, and batch means over time are used as well.
inline constexpr std::uint32_t min_error_superchain_count = 32;

class Window {
 public:
  struct Term {
    std::uint32_t slot;
    double weight;
  };

  // Each superchain's mean sums after some steps, as [slot][superchain].
  struct PartialSums {
    std::uint32_t step_count = 0;
    std::vector<double> sums;

    void serialize(Archive& archive);
  };

  // `rounding_errors` are those of the first quantities.
  explicit Window(bool has_independent_draws = false, std::vector<RoundingErrors> rounding_errors = {})
      : has_independent_draws_(has_independent_draws), rounding_errors_(std::move(rounding_errors)) {}

  // The steps that the chains took before the window.
  std::uint32_t get_first_step() const { return first_step_; }
  void set_first_step(std::uint32_t step) { first_step_ = step; }

  // The largest difference in a tracked quantity that rounding explains.
  double get_resolution(std::uint32_t quantity) const;

  bool has_independent_draws() const { return has_independent_draws_; }

  // The steps at which to call add on the way to `step_count`, in rising order and ending there.
  std::vector<std::uint32_t> get_reduction_steps(std::uint32_t step_count,
                                                 kernels::Superchains superchains) const;
  void add(ChainStatistics statistics, bool is_midpoint);

  // For a large model, page faults on new memory cost more than computing the moments. So `clear` keeps the
  // memory, and the next reduction can reuse it.
  void clear();
  std::vector<kernels::Moments> release_memory() { return std::move(latest_.moments); }

  const ChainStatistics& statistics() const { return latest_; }
  std::uint32_t get_step_count() const { return latest_.steps; }

  // Of a weighted sum of the slots' averages over all chains and kept steps.
  double estimate_standard_error(const std::vector<Term>& terms, std::uint32_t stride) const;

  // For each superchain, an unthinned slot's average after the midpoint less its average before.
  std::optional<Values> compute_drift(std::uint32_t slot) const;

  void serialize(Archive& archive, const kernels::SumLayout& layout);

 private:
  Values get_sums(const PartialSums& partial, std::uint32_t slot) const;
  double estimate_batch_error(const std::vector<Term>& terms, std::uint32_t stride) const;

  bool has_independent_draws_;
  std::vector<RoundingErrors> rounding_errors_;
  std::uint32_t first_step_ = 0;
  ChainStatistics latest_;
  PartialSums midpoint_;
  PartialSums after_midpoint_;  // as far past it as it is from the start, unless the run was cut short
  std::vector<PartialSums> batch_ends_;
};

}  // namespace manychain
