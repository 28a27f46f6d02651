// Small charts as inline SVG.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

namespace manychain {

std::string escape_html(const std::string& text);

// From a palette that colour-blind readers can tell apart.
const char* get_series_colour(std::size_t series);

struct Axis {
  std::string label;
  bool is_logarithmic = false;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  // Values that the axis cannot show are ignored.
  void include(double value);
  bool is_plottable(double value) const;
};

struct ChartPoint {
  double x;
  double y;
};

enum class Marker { filled, hollow, cross };

class Chart {
 public:
  // With row labels, y counts rows from the top, starting at 0.
  Chart(std::string title, Axis x, Axis y, std::vector<std::string> row_labels = {});

  void draw_line(std::span<const ChartPoint> points, const char* colour, double width = 1.5);
  void draw_segment(ChartPoint from, ChartPoint to, const char* colour);
  void draw_marker(ChartPoint point, const char* colour, Marker marker);

  std::string to_html() const;

 private:
  bool is_plottable(ChartPoint point) const { return x_.is_plottable(point.x) && y_.is_plottable(point.y); }
  ChartPoint to_pixel(ChartPoint point) const;
  std::string render_axes() const;

  std::string title_;
  Axis x_;
  Axis y_;
  std::vector<std::string> row_labels_;
  double left_;
  double width_;
  double height_;
  std::string shapes_;
};

}  // namespace manychain
