// A run's clock, progress reports and cancellation.
#pragma once

#include <chrono>
#include <functional>
#include <limits>
#include <utility>

#include "manychain/errors.hpp"
#include "manychain/options.hpp"

namespace manychain {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

class Stopwatch {
 public:
  Stopwatch() = default;
  explicit Stopwatch(double elapsed_seconds) : offset_(elapsed_seconds) {}

  double seconds() const { return offset_ + std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double offset_ = 0;
};

// Thrown when work that has no earlier stopping point exceeds the time limit.
class TimeLimitExceeded : public std::runtime_error {
 public:
  explicit TimeLimitExceeded(const std::string& phase) : std::runtime_error("the time ran out in " + phase) {}
};

// Deadlines are measured on this monitor's clock, in seconds.
class Monitor : public Stopwatch {
 public:
  // Sampling ends at `time_limit`. The grace period after it covers the last launch and the diagnostics.
  explicit Monitor(const DeviceOptions& options = {}, double time_limit = infinity,
                   double elapsed_seconds = 0)
      : Stopwatch(elapsed_seconds),
        on_progress_(options.on_progress),
        stop_(options.stop),
        cutoff_(1.1 * time_limit + 0.5) {}

  double get_seconds_to_cutoff() const { return cutoff_ - seconds(); }

  void begin(std::string phase) { phase_ = std::move(phase); }

  // Throws Interrupted if a stop was requested, and TimeLimitExceeded after the grace period. Thread-safe.
  void check() const {
    if (stop_ != nullptr && *stop_) throw Interrupted("interrupted in " + phase_);
    if (seconds() > cutoff_) throw TimeLimitExceeded(phase_);
  }

  void report(double fraction) const {
    if (on_progress_) on_progress_({phase_, fraction});
    check();
  }

 private:
  std::function<void(const Progress&)> on_progress_;
  const std::atomic<bool>* stop_;
  double cutoff_;
  std::string phase_ = "setting up";
};

}  // namespace manychain
