// A run's progress on a terminal's standard error.
#pragma once

#include "host/core/monitor.hpp"

namespace manychain::cli {

class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { erase(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(const Progress& progress);
  void print_line(const std::string& line) const;
  void erase();

 private:
  Stopwatch stopwatch_;
  bool is_terminal_;
  bool is_visible_ = false;
  double next_redraw_seconds_;
};

}  // namespace manychain::cli
