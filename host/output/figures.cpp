#include "host/output/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "host/output/svg.hpp"

namespace manychain {
namespace {

using Curve = std::vector<ChartPoint>;

constexpr const char* black = "#000";

std::string plot_curves(const std::string& title, Axis x, Axis y, const std::vector<Curve>& curves,
                        double width, const char* (*colour)(std::size_t) = get_series_colour) {
  for (const Curve& curve : curves) {
    for (const ChartPoint point : curve) {
      x.include(point.x);
      y.include(point.y);
    }
  }
  Chart chart(title, std::move(x), std::move(y));
  for (std::size_t series = 0; series < curves.size(); ++series)
    chart.draw_line(curves[series], colour(series), width);
  return chart.to_html();
}

// Distinct from the kernels' colours.
const char* get_chain_colour(std::size_t chain) {
  static constexpr std::array colours{"#222222", "#882255", "#999933", "#8888cc"};
  return colours[chain % colours.size()];
}

Curve make_curve(const std::vector<double>& values, double spacing) {
  Curve curve;
  for (const double value : values) curve.push_back({spacing * static_cast<double>(curve.size()), value});
  return curve;
}

const char* get_kernel_colour(const VarianceRow& row, const RunRecord& run) {
  return get_series_colour(std::ranges::find(run.kernels, row.kernel, &KernelRun::kernel) -
                           run.kernels.begin());
}

double compute_exact_ratio(const VarianceRow& row, std::span<const VarianceRow> rows) {
  const auto baseline = std::ranges::find_if(rows, [&](const VarianceRow& other) {
    return other.quantity == row.quantity && other.kernel == rows.front().kernel && other.thin == 1;
  });
  return baseline == rows.end() ? no_value : row.exact_variance / baseline->exact_variance;
}

}  // namespace

std::string plot_density(std::span<const QuantityPlot> plots) {
  std::vector<Curve> outlines;
  for (const QuantityPlot& plot : plots) {
    Curve& outline = outlines.emplace_back(Curve{{plot.first_bin, 0}});
    for (const double height : plot.density) {
      const double left = outline.back().x;
      outline.insert(outline.end(), {{left, height}, {left + plot.bin_width, height}});
    }
    outline.push_back({outline.back().x, 0});
  }
  return plot_curves("Density", {plots.front().quantity}, {}, outlines, 1.2);
}

std::string plot_autocorrelation(std::span<const QuantityPlot> plots) {
  std::vector<Curve> curves;
  for (const QuantityPlot& plot : plots) curves.push_back(make_curve(plot.autocorrelation, plot.spacing));
  return plot_curves("Autocorrelation", {"lag, in steps"}, {.low = 0}, curves, 1.5);
}

std::string plot_traces(const QuantityPlot& plot) {
  std::vector<Curve> curves;
  curves.reserve(plot.traces.size());
  for (const std::vector<double>& trace : plot.traces) curves.push_back(make_curve(trace, plot.spacing));
  return plot_curves(fmt::format("{} chains of {}", curves.size(), plot.kernel), {"step"}, {}, curves, 0.6,
                     get_chain_colour);
}

std::string plot_variance_ratios(std::span<const VarianceRow> rows, const RunRecord& run) {
  Axis ratios{"variance ratio to unthinned " + run.kernels.front().kernel + "; to the left is better", true,
              1, 1};
  std::vector<std::string> labels;
  for (const VarianceRow& row : rows) {
    for (const double end : {row.ratio.low, row.ratio.high, row.ratio_per_second.low,
                             row.ratio_per_second.high, compute_exact_ratio(row, rows)})
      ratios.include(end);
    labels.push_back(fmt::format("{}: {}{}", row.quantity, row.kernel,
                                 row.thin > 1 ? fmt::format(", thin {}", row.thin) : ""));
  }
  Chart chart("Filled: per step. Hollow: per second. Bars are 95% intervals; crosses are exact, where known.",
              ratios, {}, labels);
  chart.draw_line(Curve{{1, -0.6}, {1, static_cast<double>(rows.size()) - 0.4}}, black, 0.6);
  for (double y = 0; const VarianceRow& row : rows) {
    const auto draw = [&](const Estimate& ratio, double height, Marker marker) {
      chart.draw_segment({ratio.low, height}, {ratio.high, height}, get_kernel_colour(row, run));
      chart.draw_marker({ratio.value, height}, get_kernel_colour(row, run), marker);
    };
    draw(row.ratio_per_second, y + 0.18, Marker::hollow);
    draw(row.ratio, y - 0.18, Marker::filled);
    chart.draw_marker({compute_exact_ratio(row, rows), y - 0.18}, black, Marker::cross);
    ++y;
  }
  return chart.to_html();
}

std::string plot_variance_by_stride(std::span<const VarianceRow> rows, const RunRecord& run) {
  Axis strides{"stride", true};
  Axis variances{"", true};
  for (const VarianceRow& row : rows) {
    strides.include(row.thin);
    for (const double end : {row.variance.low, row.variance.high, row.exact_variance}) variances.include(end);
  }
  Chart chart("Variance against stride", strides, variances);
  for (std::size_t kernel = 0; kernel < run.kernels.size(); ++kernel) {
    const std::size_t count = rows.size() / run.kernels.size();
    Curve curve;
    for (const VarianceRow& row : rows.subspan(kernel * count, count)) {
      const double x = row.thin;
      curve.push_back({x, row.variance.value});
      chart.draw_segment({x, row.variance.low}, {x, row.variance.high}, get_series_colour(kernel));
      chart.draw_marker(curve.back(), get_series_colour(kernel), Marker::filled);
      chart.draw_marker({x, row.exact_variance}, black, Marker::cross);
    }
    std::ranges::sort(curve, {}, &ChartPoint::x);
    chart.draw_line(curve, get_series_colour(kernel), 1);
  }
  return chart.to_html();
}

}  // namespace manychain
