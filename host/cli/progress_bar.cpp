#include "host/cli/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "manychain/report.hpp"

namespace manychain::cli {
namespace {

constexpr double initial_delay_seconds = 0.3;  // a quick run shows no bar
constexpr double redraw_interval_seconds = 0.1;
constexpr std::size_t bar_width = 24;
constexpr const char* erase_line = "\r\033[K";

}  // namespace

ProgressBar::ProgressBar()
    : is_terminal_(isatty(STDERR_FILENO) != 0), next_redraw_seconds_(initial_delay_seconds) {}

void ProgressBar::erase() {
  if (std::exchange(is_visible_, false)) std::cerr << erase_line;
}

void ProgressBar::print_line(const std::string& line) const {
  if (is_terminal_) std::cerr << printable(line) << '\n';
}

void ProgressBar::show(const Progress& progress) {
  const double seconds = stopwatch_.seconds();
  if (!is_terminal_ || seconds < next_redraw_seconds_) return;
  next_redraw_seconds_ = seconds + redraw_interval_seconds;
  is_visible_ = true;
  const std::string filled(static_cast<std::size_t>(progress.fraction * bar_width), '#');
  std::cerr << fmt::format("{}[{:.<{}}] {:3.0f}%  {:.0f} s  {:.36}", erase_line, filled, bar_width,
                           100 * progress.fraction, seconds, printable(progress.phase));
}

}  // namespace manychain::cli
