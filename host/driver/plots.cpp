#include "host/driver/plots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/random_source.hpp"
#include "host/diagnostics/summary.hpp"

namespace manychain {
namespace {

constexpr std::size_t max_plotted_quantity_count = 12;
constexpr std::uint32_t copied_chain_count = 64;
constexpr std::size_t plotted_chain_count = 4;
constexpr std::size_t path_point_count = 160;
constexpr std::size_t max_plotted_lag = 40;
constexpr double points_per_autocorrelation_time = 10;
constexpr double density_bin_count = 40;

using Path = std::vector<ChainTable>;

// Under weights, they are those of the weighted distances from the mean, which set the estimate's variance.
std::vector<double> compute_autocorrelations(const Path& path, std::uint32_t slot, double mean,
                                             bool is_weighted) {
  const auto get_deviation = [&](const ChainTable& point, std::size_t chain) {
    return (point(chain, slot) - mean) * (is_weighted ? point(chain, point.get_slot_count() - 1) : 1);
  };
  std::vector<double> covariances(max_plotted_lag + 1);
  for (std::size_t lag = 0; lag <= max_plotted_lag; ++lag) {
    for (std::size_t point = lag; point < path_point_count; ++point) {
      for (std::size_t chain = 0; chain < path[point].get_chain_count(); ++chain) {
        covariances[lag] += get_deviation(path[point], chain) * get_deviation(path[point - lag], chain) /
                            static_cast<double>(path_point_count - lag);
      }
    }
  }
  const double variance = covariances[0];
  for (double& covariance : covariances) covariance = variance > 0 ? covariance / variance : 0;
  return covariances;
}

// Integers get bins that each cover equally many points of their lattice.
void add_density(std::vector<WeightedDraw> draws, QuantityPlot& plot) {
  std::ranges::sort(draws, {}, &WeightedDraw::value);
  const double low = draws[draws.size() / 1000].value;
  const double high = draws[draws.size() - 1 - draws.size() / 1000].value;
  const auto is_integer = [](double value) { return value == std::round(value) && std::abs(value) < 1e15; };
  std::int64_t lattice = 0;
  if (std::ranges::all_of(draws, is_integer, &WeightedDraw::value)) {
    for (const WeightedDraw draw : draws) lattice = std::gcd(lattice, std::llround(draw.value - low));
  }
  const auto spacing = static_cast<double>(lattice);
  plot.bin_width = lattice > 0 ? spacing * std::ceil((high - low + spacing) / spacing / density_bin_count)
                               : (high - low) / density_bin_count;
  if (!(plot.bin_width > 0)) return;
  plot.first_bin = low - spacing / 2;
  plot.density.resize(static_cast<std::size_t>((high - plot.first_bin) / plot.bin_width * (1 - 1e-9)) + 1);
  double total = 0;
  for (const WeightedDraw draw : draws) total += draw.weight;
  for (const WeightedDraw draw : draws) {
    const double bin = std::floor((draw.value - plot.first_bin) / plot.bin_width);
    if (bin < 0 || bin >= static_cast<double>(plot.density.size())) continue;
    plot.density[static_cast<std::size_t>(bin)] += draw.weight / (plot.bin_width * total);
  }
}

}  // namespace

std::vector<QuantityPlot> make_plots(const SamplerRun& run, const std::vector<Quantity>& quantities,
                                     const Monitor& monitor, double time_budget) {
  const std::uint32_t measured_count = run.window.statistics().layout.measured_count;
  std::vector<const Quantity*> plotted;
  double max_autocorrelation_time = 1;
  for (const Quantity& quantity : quantities) {
    if (!quantity.tracked || *quantity.tracked >= measured_count ||
        plotted.size() == max_plotted_quantity_count)
      continue;
    plotted.push_back(&quantity);
    max_autocorrelation_time =
        std::fmax(max_autocorrelation_time, summarise(run.window, *quantity.tracked).autocorrelation_time);
  }
  if (plotted.empty()) return {};

  // A stuck chain has an autocorrelation time as long as the run, but its copies must not cost more than the
  // run did.
  const double run_spacing = static_cast<double>(run.window.get_step_count()) / path_point_count;
  ChainBatch copies = run.batch.fork_evenly(copied_chain_count, get_stream_id(StreamPurpose::plots));
  // At worst, the copies take as long for a step as all chains do.
  const double budget_spacing = time_budget / path_point_count / run.timer.get_seconds_per_step();
  const auto spacing = static_cast<std::uint32_t>(
      std::max(1.0, std::min({max_autocorrelation_time / points_per_autocorrelation_time, 4 * run_spacing,
                              budget_spacing})));
  Path path;
  while (path.size() < path_point_count) {
    copies.launch(spacing);
    path.push_back(copies.read_states(copies.get_first_measured_slot()));
    monitor.report(static_cast<double>(path.size()) / path_point_count);
  }

  std::vector<QuantityPlot> plots;
  for (const Quantity* quantity : plotted) {
    const std::uint32_t slot = *quantity->tracked;
    QuantityPlot& plot =
        plots.emplace_back(QuantityPlot{run.sampler->get_spec().text, quantity->name, spacing});
    plot.traces.resize(std::min(plotted_chain_count, path[0].get_chain_count()));
    for (std::size_t chain = 0; chain < plot.traces.size(); ++chain) {
      for (const ChainTable& point : path) plot.traces[chain].push_back(quantity->at(point(chain, slot)));
    }
    plot.autocorrelation = compute_autocorrelations(path, slot, summarise(run.window, slot).mean,
                                                    copies.get_layout().is_weighted);
    std::vector<WeightedDraw> draws = run.trace.get_draws(slot);
    for (WeightedDraw& draw : draws) draw.value = quantity->at(draw.value);
    add_density(std::move(draws), plot);
  }
  return plots;
}

}  // namespace manychain
