// The host's side of a device stream: staging in pinned memory, and callbacks that run after a wait.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/launch/runtime.hpp"

namespace manychain {

void throw_if_failed(kernels::ErrorMessage error);

// The operations of one host thread on one device, which run in order. A thread must synchronize before
// another thread uses what its operations write. The CPU's stream completes every operation at once, with no
// staging.
class Stream {
 public:
  // The calling thread's stream, which only that thread may use.
  static Stream& get(const kernels::Runtime& runtime, int device);

  Stream(const kernels::Runtime& runtime, int device);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // Whether this is the CPU's stream, whose device memory the host may access directly.
  bool is_host() const { return is_host_; }

  // Copies wait only when 128 MiB of them are pending. The host's `source` may be destroyed on return.
  void upload(void* destination, const void* source, std::size_t bytes);

  // The host's `destination` is kept alive until the next synchronisation, which fills it. Rows are packed.
  void download(const std::shared_ptr<void>& destination, kernels::StridedRows source);
  void download(const std::shared_ptr<void>& destination, const void* source, std::size_t bytes) {
    download(destination, {source, bytes, bytes, 1});
  }

  // `callback` runs on this thread once the earlier operations are complete. It must not enqueue any.
  void add_callback(std::move_only_function<void()> callback);

  // Calls `enqueue`. A callback passes the device's time for the operations of that call to `on_timed`.
  void enqueue_timed(const std::function<void()>& enqueue, std::move_only_function<void(double)> on_timed);

  // Waits for all operations and runs the callbacks in order. If an operation has failed, it discards the
  // callbacks and throws.
  void synchronize();

 private:
  std::byte* allocate_staging(std::size_t bytes);
  std::shared_ptr<void> record_event() const;

  kernels::Runtime runtime_;  // a copy, since a stream lasts as long as its thread
  int device_;
  bool is_host_;
  std::vector<std::shared_ptr<std::byte>> chunks_;  // of pinned memory, which pending copies use
  std::size_t used_bytes_ = 0;                      // of the last chunk
  std::vector<std::move_only_function<void()>> callbacks_;
};

}  // namespace manychain
