#include "host/cli/signals.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "host/io/stop_signals.hpp"

namespace manychain::cli {
namespace {

// Programs such as timeout forward one signal twice.
constexpr std::int64_t duplicate_signal_milliseconds = 300;
constexpr useconds_t slow_stop_notice_microseconds = 600'000;

std::atomic<int> graceful_stop_count;
std::atomic<bool> has_received_sigcont;
std::atomic<bool> is_stop_requested;
std::atomic<std::int64_t> first_signal_millisecond;

void write_to_stderr(std::string_view line) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

void on_slow_stop(int /*number*/) {
  if (graceful_stop_count > 0)
    write_to_stderr(
        "manychain: stopping once this step and any save are done; Ctrl-C again ends it at once\n");
}

void on_signal(int number) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t millisecond = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  std::int64_t none = 0;
  if (first_signal_millisecond.compare_exchange_strong(none, millisecond)) {
    std::signal(SIGALRM, on_slow_stop);
    ualarm(slow_stop_notice_microseconds, 0);
  }
  is_stop_requested = true;
  if (graceful_stop_count > 0 &&
      (number != SIGINT || millisecond < first_signal_millisecond + duplicate_signal_milliseconds))
    return;
  write_to_stderr("manychain: interrupted\n");
  _exit(interrupted_status);
}

void install_handler(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigfillset(&action.sa_mask);
  sigaction(number, &action, nullptr);
}

}  // namespace

void install_signal_handlers() {
  for (const int number : stop_signals) install_handler(number, on_signal);
}

std::atomic<bool>* watch_sigcont() {
  install_handler(SIGCONT, [](int /*number*/) { has_received_sigcont = true; });
  return &has_received_sigcont;
}

GracefulStop::GracefulStop() { ++graceful_stop_count; }
GracefulStop::~GracefulStop() { --graceful_stop_count; }

const std::atomic<bool>* GracefulStop::get_flag() { return &is_stop_requested; }

}  // namespace manychain::cli
