#include "host/output/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "manychain/report.hpp"

namespace manychain {
namespace {

constexpr double top_margin = 8;
constexpr double bottom_margin = 36;
constexpr double right_margin = 16;
constexpr double row_height = 17;
constexpr double character_width = 6.3;
constexpr double max_tick_count = 5;

double apply_axis_scale(const Axis& axis, double value) {
  return axis.is_logarithmic ? std::log10(value) : value;
}

// With a margin, and with some width even if it holds one value or none.
Axis pad_axis(Axis axis) {
  if (!(axis.low <= axis.high)) axis.low = axis.high = 1;
  const double span = apply_axis_scale(axis, axis.high) - apply_axis_scale(axis, axis.low);
  const double margin =
      span > 0 ? 0.04 * span : 0.1 * std::max(1.0, std::abs(apply_axis_scale(axis, axis.low)));
  axis.low = axis.is_logarithmic ? axis.low / std::pow(10, margin) : axis.low - margin;
  axis.high = axis.is_logarithmic ? axis.high * std::pow(10, margin) : axis.high + margin;
  return axis;
}

std::vector<double> compute_ticks(const Axis& axis) {
  std::vector<double> ticks;
  const double decades = std::log10(axis.high / axis.low);
  if (axis.is_logarithmic && decades > 0.7) {
    const int decade_stride = static_cast<int>(std::ceil(decades / max_tick_count));
    for (int power = static_cast<int>(std::floor(std::log10(axis.low))); std::pow(10, power) <= axis.high;
         power += decade_stride) {
      for (const double digit : {1, 2, 5}) {
        if (digit == 1 || decades < 2.5) ticks.push_back(digit * std::pow(10, power));
      }
    }
  } else {
    const double min_step = (axis.high - axis.low) / max_tick_count;
    const double power = std::pow(10, std::floor(std::log10(min_step)));
    const double step = power * (min_step <= 2 * power ? 2 : min_step <= 5 * power ? 5 : 10);
    for (int i = 0; i <= max_tick_count; ++i) ticks.push_back((std::ceil(axis.low / step) + i) * step + 0.0);
  }
  std::erase_if(ticks, [&](double tick) { return tick < axis.low || tick > axis.high; });
  return ticks;
}

std::string render_svg_text(ChartPoint at, const char* anchor, const std::string& text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", at.x, at.y, anchor,
                     escape_html(text));
}

}  // namespace

std::string escape_html(const std::string& text) {
  std::string escaped_text;
  for (const char character : printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").contains(character);
    escaped_text += is_markup ? fmt::format("&#{};", static_cast<int>(character)) : std::string(1, character);
  }
  return escaped_text;
}

const char* get_series_colour(std::size_t series) {
  static constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#666666"};
  return colours[series % colours.size()];
}

bool Axis::is_plottable(double value) const { return std::isfinite(value) && (value > 0 || !is_logarithmic); }

void Axis::include(double value) {
  if (!is_plottable(value)) return;
  low = std::min(low, value);
  high = std::max(high, value);
}

Chart::Chart(std::string title, Axis x, Axis y, std::vector<std::string> row_labels)
    : title_(std::move(title)),
      x_(pad_axis(std::move(x))),
      y_(pad_axis(std::move(y))),
      row_labels_(std::move(row_labels)),
      left_(62),
      width_(340),
      height_(210) {
  if (row_labels_.empty()) return;
  const auto rows = static_cast<double>(row_labels_.size());
  y_ = {"", false, rows - 0.4, -0.6};
  for (const std::string& label : row_labels_)
    left_ = std::max(left_, 12 + character_width * static_cast<double>(label.size()));
  width_ = left_ + 520;
  height_ = top_margin + bottom_margin + row_height * rows;
}

ChartPoint Chart::to_pixel(ChartPoint point) const {
  const auto to_fraction = [](const Axis& axis, double value) {
    return (apply_axis_scale(axis, value) - apply_axis_scale(axis, axis.low)) /
           (apply_axis_scale(axis, axis.high) - apply_axis_scale(axis, axis.low));
  };
  return {std::lerp(left_, width_ - right_margin, to_fraction(x_, point.x)),
          std::lerp(height_ - bottom_margin, top_margin, to_fraction(y_, point.y))};
}

void Chart::draw_line(std::span<const ChartPoint> points, const char* colour, double width) {
  shapes_ += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="{}" points=")", colour, width);
  for (const ChartPoint point : points) {
    if (is_plottable(point)) shapes_ += fmt::format("{:.1f},{:.1f} ", to_pixel(point).x, to_pixel(point).y);
  }
  shapes_ += "\"/>";
}

void Chart::draw_segment(ChartPoint from, ChartPoint to, const char* colour) {
  draw_line(std::array{from, to}, colour);
}

void Chart::draw_marker(ChartPoint point, const char* colour, Marker marker) {
  if (!is_plottable(point)) return;
  const ChartPoint at = to_pixel(point);
  shapes_ += marker == Marker::cross
                 ? fmt::format(R"(<path class="exact" d="M{:.1f} {:.1f}l8 8m0-8l-8 8" stroke="{}"/>)",
                               at.x - 4, at.y - 4, colour)
                 : fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" stroke="{}" fill="{}"/>)", at.x, at.y,
                               colour, marker == Marker::filled ? colour : "#fff");
}

std::string Chart::render_axes() const {
  std::string svg;
  for (const double tick : compute_ticks(x_)) {
    const double x = to_pixel({tick, y_.low}).x;
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x, top_margin, height_ - bottom_margin);
    svg += render_svg_text({x, height_ - bottom_margin + 14}, "middle", fmt::format("{:.6g}", tick));
  }
  for (const double tick : row_labels_.empty() ? compute_ticks(y_) : std::vector<double>()) {
    const double y = to_pixel({x_.low, tick}).y;
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", left_, y, width_ - right_margin);
    svg += render_svg_text({left_ - 5, y + 4}, "end", fmt::format("{:.6g}", tick));
  }
  for (std::size_t row = 0; row < row_labels_.size(); ++row) {
    svg += render_svg_text({left_ - 8, to_pixel({x_.low, static_cast<double>(row)}).y + 4}, "end",
                           row_labels_[row]);
  }
  return svg + render_svg_text({(left_ + width_ - right_margin) / 2, height_ - 4}, "middle", x_.label);
}

std::string Chart::to_html() const {
  return fmt::format(
             R"(<figure><figcaption>{0}</figcaption><svg role="img" aria-label="{0}" width="{1}" viewBox="0 0 {1} {2}">{3}{4}</svg></figure>)",
             escape_html(title_), width_, height_, render_axes(), shapes_) +
         '\n';
}

}  // namespace manychain
