#include "host/output/document.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/output/numbers.hpp"

namespace manychain {
namespace {

// Drops each column of numbers that has none, together with the untitled intervals beside it.
void drop_empty_columns(TextTable& table) {
  for (std::size_t column = table.header.size(); column-- > table.text_column_count;) {
    const auto is_empty = [&](const auto& row) {
      return row.empty() || row[column] == "-" || row[column].empty();
    };
    if (!std::ranges::all_of(table.rows, is_empty)) continue;
    const auto offset = static_cast<std::ptrdiff_t>(column);
    table.header.erase(table.header.begin() + offset);
    for (auto& row : table.rows) {
      if (!row.empty()) row.erase(row.begin() + offset);
    }
  }
}

void add_estimate(std::vector<std::string>& cells, const Estimate& estimate) {
  cells.push_back(format_significant(estimate.value, 3));
  cells.push_back(estimate.high > estimate.low ? fmt::format("[{}, {}]", format_significant(estimate.low, 3),
                                                             format_significant(estimate.high, 3))
                                               : "");
}

std::string describe_chain(const ChainProperties& chain) {
  if (!chain.stationary) return "not stationary";
  if (!chain.irreducible) return "reducible";
  return fmt::format("{}, {}", chain.reversible ? "reversible" : "not reversible",
                     chain.period > 1 ? fmt::format("period {}", chain.period) : "aperiodic");
}

TextTable make_kernel_table(const RunRecord& run) {
  TextTable table{1,
                  {"kernel", "step size", "leapfrog", "integrator", "moves", "stays", "warm-up", "tuning s",
                   "warm-up s", "sampling s", "gap", "chain"}};
  for (const KernelRun& kernel : run.kernels) {
    table.rows.push_back({kernel.kernel, format_significant(kernel.step_size, 3),
                          format_fixed(kernel.leapfrog_steps, 0), kernel.integrator,
                          format_fixed(kernel.move_rate, 3), format_fixed(1 - kernel.move_rate, 3),
                          std::to_string(kernel.warmup), format_fixed(kernel.tuning_seconds, 3),
                          format_fixed(kernel.warmup_seconds, 3), format_fixed(kernel.sampling_seconds, 3),
                          format_significant(kernel.exact ? kernel.exact->spectral_gap : no_value, 3),
                          kernel.exact ? describe_chain(*kernel.exact) : ""});
  }
  return table;
}

bool has_unequal_sweeps(const RunRecord& run) {
  return std::ranges::adjacent_find(run.kernels, std::not_equal_to(), &KernelRun::steps_per_sweep) !=
         run.kernels.end();
}

TextTable make_sweep_table(const RunRecord& run) {
  TextTable table{1, {"kernel", "steps", "steps per sweep", "microseconds per sweep"}};
  if (!has_unequal_sweeps(run)) return table;
  for (const KernelRun& kernel : run.kernels) {
    const double sweep_count = 1.0 * run.chains * kernel.steps / kernel.steps_per_sweep;
    table.rows.push_back({kernel.kernel, std::to_string(kernel.steps), std::to_string(kernel.steps_per_sweep),
                          format_significant(1e6 * kernel.sampling_seconds / sweep_count, 3)});
  }
  return table;
}

TextTable make_tempering_table(const RunRecord& run) {
  TextTable table{1, {"kernel", "levels", "barrier", "round trips", "log partition", "mcse"}};
  for (const KernelRun& kernel : run.kernels) {
    if (!kernel.tempering) continue;
    const Tempering& tempering = *kernel.tempering;
    table.rows.push_back({kernel.kernel, std::to_string(tempering.inverse_temperatures.size()),
                          format_significant(tempering.barrier, 3), format_fixed(tempering.round_trips, 0),
                          format_to_error(tempering.log_partition, tempering.log_partition_mcse),
                          format_significant(tempering.log_partition_mcse, 2)});
  }
  return table;
}

TextTable make_summary_table(const SampleResult& result) {
  TextTable table{1, {"quantity", "mean", "sd", "5%", "50%", "95%", "mcse", "ess", "rhat"}};
  for (const QuantitySummary& quantity : result.quantities) {
    const auto quantile = [&](double value) {
      return value == std::round(value) && std::abs(value) < 1e9 ? format_fixed(value, 0)
                                                                 : format_to_error(value, quantity.sd / 10);
    };
    table.rows.push_back({quantity.name, format_to_error(quantity.mean, quantity.mcse),
                          format_significant(quantity.sd, 3), quantile(quantity.q05), quantile(quantity.q50),
                          quantile(quantity.q95), format_significant(quantity.mcse, 2),
                          quantity.constant ? "constant" : format_fixed(quantity.ess, 0),
                          format_fixed(quantity.rhat, 3)});
  }
  return table;
}

TextTable make_variance_table(const CompareResult& result) {
  TextTable table{2,
                  {"quantity", "kernel", "thin", "mean", "tau", "variance", "", "exact", "limit", "per step",
                   "", "per sweep", "", "per second", "", "at cost", ""}};
  const bool is_thinned =
      std::ranges::any_of(result.rows, [](const VarianceRow& row) { return row.thin > 1; });
  const std::string* previous = nullptr;
  for (const VarianceRow& row : result.rows) {
    const bool starts_group = previous == nullptr || *previous != row.quantity;
    if (starts_group && previous != nullptr) table.rows.emplace_back();
    previous = &row.quantity;
    std::vector<std::string> cells{
        starts_group ? row.quantity : "", row.kernel, is_thinned ? std::to_string(row.thin) : "",
        format_to_error(row.mean, 3 * row.mcse), format_significant(row.autocorrelation_time, 3)};
    add_estimate(cells, row.variance);
    cells.insert(cells.end(), {format_significant(row.exact_variance, 4),
                               format_significant(row.exact_asymptotic_variance, 4)});
    for (const Estimate& ratio :
         {row.ratio, row.ratio_per_sweep, row.ratio_per_second, row.ratio_at_equal_cost})
      add_estimate(cells, ratio);
    table.rows.push_back(std::move(cells));
  }
  return table;
}

TextTable make_stride_table(const CompareResult& result) {
  TextTable table{2, {"quantity", "kernel", "best stride", "against unthinned", ""}};
  for (const BestStride& best : result.best_strides) {
    add_estimate(table.rows.emplace_back(std::vector{best.quantity, best.kernel, std::to_string(best.thin)}),
                 best.ratio);
  }
  return table;
}

std::string make_legend(const CompareResult& result) {
  std::string legend = fmt::format(
      "variance is the steps times the variance of one chain's estimate, and tau is the steps per effective "
      "draw. per step and per second divide it by that of unthinned {} at equal steps and at equal time; "
      "below 1 is better. Intervals are 95%.",
      result.run.kernels.front().kernel);
  if (std::ranges::any_of(result.run.kernels, &KernelRun::is_weighted))
    legend += " A tempered kernel's estimate is weighted, and its variance is to first order in the weights.";
  if (has_unequal_sweeps(result.run))
    legend +=
        " per sweep is the ratio at equal sweeps, in each of which a chain can change all of its state.";
  if (!std::isnan(result.rows.front().exact_variance))
    legend += " exact is the true variance at this length, and limit is the asymptotic one.";
  if (!std::isnan(result.record_cost)) {
    legend += fmt::format(" at cost is the ratio where keeping a draw costs as much as {} steps.",
                          result.record_cost);
  }
  return legend;
}

std::string describe_orderings(const CompareResult& result) {
  std::vector<std::string> pairs;
  for (const Ordering& order : result.orderings) {
    if (!order.efficiency.value_or(false)) continue;
    const bool is_mutual = std::ranges::any_of(result.orderings, [&](const Ordering& other) {
      return other.better == order.worse && other.worse == order.better && other.efficiency.value_or(false);
    });
    if (is_mutual && order.better < order.worse)
      pairs.push_back(fmt::format("{} equals {}", order.better, order.worse));
    if (is_mutual) continue;
    pairs.push_back(fmt::format("{} over {}{}", order.better, order.worse,
                                order.peskun ? "" : " (in efficiency, not Peskun)"));
  }
  return pairs.empty() ? "On this model no kernel is shown to dominate another."
                       : fmt::format("Dominance on this model: {}.", fmt::join(pairs, "; "));
}

Document make_run_document(const Result& result, std::vector<TextTable> tables) {
  tables.insert(tables.begin(), {make_kernel_table(result.run), make_sweep_table(result.run),
                                 make_tempering_table(result.run)});
  std::erase_if(tables, [](const TextTable& table) { return table.rows.empty(); });
  std::ranges::for_each(tables, drop_empty_columns);
  const std::string seconds = format_significant(result.run.total_seconds, 2);
  return {.facts = collect_facts(result.run),
          .tables = std::move(tables),
          .diagnostics =
              result.converged
                  ? fmt::format("Converged, in {} s.", seconds)
                  : fmt::format("{} after {} s: see the warnings.",
                                result.is_partial ? "PARTIAL, interrupted" : "NOT TO BE TRUSTED", seconds),
          .warnings = result.warnings};
}

}  // namespace

std::vector<ModelFact> collect_facts(const RunRecord& run) {
  std::vector<ModelFact> facts{{"model", run.model}};
  facts.append_range(run.facts);
  const bool has_equal_steps =
      std::ranges::adjacent_find(run.kernels, std::not_equal_to(), &KernelRun::steps) == run.kernels.end();
  const std::string length = has_equal_steps
                                 ? fmt::format("{} steps", run.steps)
                                 : fmt::format("{} sweeps", run.steps / run.kernels.front().steps_per_sweep);
  facts.push_back(
      {"run", fmt::format("{} chains of {} on the {} ({}), {} precision, seed {}", run.chains, length,
                          run.device == "gpu" ? "GPU" : "CPU", run.backend, run.precision, run.seed)});
  if (run.ranks > 1) facts.back().text += fmt::format(", on {} ranks", run.ranks);
  if (run.is_resumed) facts.back().text += ", from a checkpoint";
  return facts;
}

Document make_document(const SampleResult& result) {
  Document document = make_run_document(result, {make_summary_table(result)});
  const auto bounded = std::ranges::find_if(
      result.quantities, [](const QuantitySummary& quantity) { return quantity.unseen_bound > 0; });
  if (bounded != result.quantities.end()) {
    document.legend = fmt::format(
        "constant means the same in every draw. With 95% confidence, other values have a probability below "
        "{}.",
        format_significant(bounded->unseen_bound, 2));
  }
  if (result.thin > 1) document.facts.back().text += fmt::format(", thinned by {}", result.thin);
  if (result.run.kernels.front().is_weighted) document.facts.back().text += ", with weighted draws";
  return document;
}

Document make_document(const CompareResult& result) {
  Document document = make_run_document(result, {make_variance_table(result), make_stride_table(result)});
  document.legend = make_legend(result);
  for (const Conclusion& conclusion : result.conclusions) document.conclusions.push_back(conclusion.text);
  if (!result.orderings.empty()) document.conclusions.push_back(describe_orderings(result));
  return document;
}

Document make_document(const std::vector<DeviceListing>& devices) {
  TextTable table{4, {"device", "backend", "usable", "detail"}};
  for (const DeviceListing& device : devices)
    table.rows.push_back({device.device, device.backend, device.usable ? "yes" : "no", device.detail});
  return {.tables = {table}};
}

}  // namespace manychain
