#include "host/driver/variance_rows.hpp"

#include <algorithm>
#include <cmath>

#include "host/diagnostics/conclusions.hpp"
#include "host/diagnostics/summary.hpp"
#include "host/diagnostics/variance.hpp"

namespace manychain {
namespace {

struct QuantityVariance {
  TrackedSummary summary;
  ChainVariance variance;
};

QuantityVariance measure_variance(const SamplerRun& run, const Quantity& quantity, std::uint32_t thin) {
  const ChainStatistics& statistics = run.window.statistics();
  const std::uint32_t stride = statistics.layout.find_stride_index(thin);
  const TrackedSummary summary = summarise(run.window, quantity.tracked, stride);
  if (summary.constant) return {summary, {0, Values(statistics.superchains.count)}};
  return {summary, compute_chain_variance(statistics, *quantity.tracked, stride)};
}

// The cost of a step, including its fraction of a recorded draw, relative to a step that is always recorded.
double compute_relative_cost(double record_cost, std::uint32_t thin) {
  return (1 + record_cost / thin) / (1 + record_cost);
}

// `thinned` has a variance for each stride of the request.
BestStride find_best_stride(const ChainVariance& unthinned, std::span<const ChainVariance> thinned,
                            const TableRequest& request, const VarianceIntervals& intervals) {
  BestStride best{.ratio = {1, 1, 1}};
  for (std::size_t i = 0; i < thinned.size(); ++i) {
    const std::uint32_t thin = request.strides[i];
    const double ratio =
        thinned[i].value / unthinned.value * compute_relative_cost(*request.record_cost, thin);
    if (ratio < best.ratio.value)
      best = {.thin = thin,
              .ratio = intervals.make_interval(ratio, intervals.get_paired_error(thinned[i], unthinned))};
  }
  return best;
}

}  // namespace

void add_empty_rows(const TableRequest& request, CompareResult& result) {
  for (const Quantity& quantity : request.quantities) {
    for (const SamplerPointer& sampler : request.samplers) {
      for (const std::uint32_t thin : request.strides)
        result.rows.push_back({sampler->get_spec().text, thin, quantity.name});
    }
  }
}

void add_variance_rows(std::span<const SamplerRun> sampler_runs, const TableRequest& request,
                       CompareResult& result) {
  const SamplerRun& first = sampler_runs.front();
  const VarianceIntervals intervals(first.window.statistics());
  const auto get_sweep_step_count = [](const SamplerRun& run) {
    return run.sampler->get_traits().cost.steps_per_sweep;
  };
  const bool has_unequal_sweeps = std::ranges::adjacent_find(sampler_runs, std::not_equal_to(),
                                                             get_sweep_step_count) != sampler_runs.end();
  for (const Quantity& quantity : request.quantities) {
    const ChainVariance baseline = measure_variance(first, quantity, 1).variance;
    for (std::size_t sampler_index = 0; sampler_index < sampler_runs.size(); ++sampler_index) {
      const SamplerRun& run = sampler_runs[sampler_index];
      const double time_ratio = run.timer.get_seconds_per_step() / first.timer.get_seconds_per_step();
      const double time_error =
          sampler_index == 0 ? 0
                             : std::hypot(run.timer.get_relative_error(), first.timer.get_relative_error());
      std::vector<ChainVariance> thinned;
      for (const std::uint32_t thin : request.strides) {
        const auto [summary, variance] = measure_variance(run, quantity, thin);
        // A quantity that never changed may be rare and not constant, so its 0 is no measurement.
        const double ratio = summary.constant ? no_value : variance.value / baseline.value;
        const double error = sampler_index == 0 ? intervals.get_paired_error(variance, baseline)
                                                : intervals.get_unpaired_error(variance, baseline);
        VarianceRow row{request.samplers[sampler_index]->get_spec().text, thin, quantity.name,
                        quantity.at(summary.mean), std::abs(quantity.unit) * summary.mcse};
        row.autocorrelation_time = summary.autocorrelation_time;
        row.variance = intervals.make_interval(variance.value * quantity.unit * quantity.unit,
                                               intervals.get_relative_error(variance));
        if (summary.constant) row.variance = {.value = 0};
        // A state that no chain has drawn may still have a probability of about 1 / chains.
        if (summary.constant && quantity.tracked >= run.batch.get_layout().measured_count)
          row.mcse = 1.0 / run.batch.get_superchains().chain_count;
        row.ratio = intervals.make_interval(ratio, error);
        row.ratio_per_second = intervals.make_interval(ratio * time_ratio, std::hypot(error, time_error));
        if (request.record_cost)
          row.ratio_at_equal_cost =
              intervals.make_interval(ratio * compute_relative_cost(*request.record_cost, thin), error);
        if (has_unequal_sweeps)
          row.ratio_per_sweep =
              intervals.make_interval(ratio * get_sweep_step_count(first) / get_sweep_step_count(run), error);
        row.finding = classify_ratio(row.ratio);
        row.finding_per_second = classify_ratio(row.ratio_per_second);
        result.rows.push_back(std::move(row));
        thinned.push_back(variance);
      }
      if (!request.record_cost || std::isnan(result.rows.back().autocorrelation_time)) continue;
      BestStride& best = result.best_strides.emplace_back(
          find_best_stride(measure_variance(run, quantity, 1).variance, thinned, request, intervals));
      best.kernel = request.samplers[sampler_index]->get_spec().text;
      best.quantity = quantity.name;
    }
  }
}

}  // namespace manychain
