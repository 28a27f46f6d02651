#include "host/diagnostics/convergence.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/critical_values.hpp"
#include "host/diagnostics/summary.hpp"

namespace manychain {
namespace {

constexpr double max_classic_rhat = 1.01;

class ConvergenceTests {
 public:
  explicit ConvergenceTests(const Window& window)
      : window_(window),
        statistics_(window.statistics()),
        weights_(statistics_.get_weights()),
        between_degrees_(statistics_.superchains.count - 1.0),
        within_degrees_(statistics_.superchains.chain_count - statistics_.superchains.count),
        level_(false_alarm_rate /
               (2.0 * (statistics_.get_tracked_count() + statistics_.layout.measured_count))),
        max_f_(has_superchains() ? fisher_f_upper_quantile(level_, between_degrees_, within_degrees_) : 0),
        max_t_(student_t_upper_quantile(level_ / 2, between_degrees_)) {}

  bool has_superchains() const { return within_degrees_ > 0; }

  // The F test behind nested R-hat. When a few chains hold most of the variance, as with a rare indicator,
  // they can meet in one superchain by chance; the limit allows for that in proportion to their rarity.
  bool has_disagreement(std::uint32_t slot, double tolerance) const {
    const Dispersion spread = statistics_.compute_dispersion(slot, statistics_.steps);
    const double total = spread.between + spread.within;
    if (total == 0) return false;
    const double rarity = spread.fourth_powers / (total * total);
    const double ratio =
        spread.between / between_degrees_ / (spread.within / within_degrees_ + tolerance * tolerance);
    return !(ratio <= max_f_ - 2 * std::log(level_) * rarity);
  }

  bool has_drift(std::uint32_t slot, double tolerance) const {
    const std::optional<Values> drift = window_.compute_drift(slot);
    return drift && !(std::abs((weights_ * *drift).sum()) <=
                      max_t_ * compute_standard_error(*drift, weights_) + tolerance);
  }

 private:
  const Window& window_;
  const ChainStatistics& statistics_;
  Values weights_;
  double between_degrees_;
  double within_degrees_;
  double level_;
  double max_f_;
  double max_t_;
};

}  // namespace

Diagnostics check_convergence(const Window& window, kernels::Workers& workers) {
  struct Failures {
    bool has_disagreement = false;
    bool has_drift = false;
    bool is_non_finite = false;
  };
  const ChainStatistics& statistics = window.statistics();
  const ConvergenceTests tests(window);
  std::vector<Failures> failures(statistics.get_tracked_count());
  workers.for_each(failures.size(), quantities_per_task, [&](std::size_t index) {
    const auto quantity = static_cast<std::uint32_t>(index);
    const TrackedSummary summary = summarise(window, quantity);
    if (summary.constant) return;
    failures[quantity].is_non_finite = !std::isfinite(summary.mean) || !std::isfinite(summary.sd);
    if (failures[quantity].is_non_finite) return;
    // Differences this small are rounding, which is all that separates the chains of a periodic kernel.
    const double tolerance = std::max(1e-6 * summary.sd, window.get_resolution(quantity));
    const auto fails = [&](auto test) {
      return (tests.*test)(statistics.sum_slot(0, quantity), tolerance) ||
             (!statistics.is_indicator(quantity) &&
              (tests.*test)(statistics.square_slot(0, quantity),
                            tolerance * (summary.sd + std::abs(summary.mean))));
    };
    failures[quantity] = {tests.has_superchains() ? fails(&ConvergenceTests::has_disagreement)
                                                  : !(summary.rhat < max_classic_rhat),
                          fails(&ConvergenceTests::has_drift)};
  });
  Diagnostics diagnostics;
  for (std::uint32_t quantity = 0; quantity < failures.size(); ++quantity) {
    if (failures[quantity].has_disagreement) diagnostics.disagreeing.push_back(quantity);
    if (failures[quantity].has_drift) diagnostics.drifting.push_back(quantity);
    if (failures[quantity].is_non_finite) diagnostics.non_finite.push_back(quantity);
  }
  return diagnostics;
}

}  // namespace manychain
