// Signal handling for the programs.
#pragma once

#include <atomic>

namespace manychain::cli {

inline constexpr int interrupted_status = 130;

// Makes the stop_signals exit immediately, unless a GracefulStop exists.
void install_signal_handlers();

// Returns a flag that every SIGCONT sets from now on.
std::atomic<bool>* watch_sigcont();

// While an instance exists, the stop_signals only set a flag that the run polls. A second SIGINT still exits.
class GracefulStop {
 public:
  GracefulStop();
  ~GracefulStop();
  GracefulStop(const GracefulStop&) = delete;
  GracefulStop& operator=(const GracefulStop&) = delete;

  static const std::atomic<bool>* get_flag();
};

}  // namespace manychain::cli
