// Executes a request on a worker thread, so that Python's main thread can handle SIGINT.
#pragma once

#include <future>
#include <mutex>

#include "host/api/execution.hpp"

namespace manychain::python {

class Task {
 public:
  explicit Task(api::Request request);

  // A worker that is still running is detached, and owns the shared state until it exits.
  ~Task() { stop(); }
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  // Returns whether the worker has finished.
  bool wait(double seconds) const;
  Progress get_progress() const;
  bool requests_weighted_draws() const { return requests_weighted_draws_; }
  void stop() { state_->stop = true; }

  // Valid once the worker has finished. If writing a file failed, there is both a result and an exception.
  void rethrow_exception() const { completion_.get(); }
  const std::optional<api::AnyResult>& get_result() const { return state_->result; }

 private:
  struct SharedState {
    std::atomic<bool> stop = false;
    std::mutex mutex;
    Progress progress{"reading", 0};
    std::optional<api::AnyResult> result;

    void set_progress(const Progress& latest);
  };

  bool requests_weighted_draws_;
  std::shared_ptr<SharedState> state_ = std::make_shared<SharedState>();
  std::shared_future<void> completion_;
};

}  // namespace manychain::python
