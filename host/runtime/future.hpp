// The result of operations that are enqueued on a stream.
#pragma once

#include <stdexcept>

#include "host/runtime/stream.hpp"

namespace manychain {

// Destroying a future does not wait.
template <class T>
class Future {
 public:
  explicit Future(T value)
      : value_(std::make_shared<T>(std::move(value))), is_ready_(std::make_shared<bool>(true)) {}

  // The operations and callbacks that are on `stream` so far complete `value`.
  Future(Stream& stream, std::shared_ptr<T> value)
      : stream_(&stream), value_(std::move(value)), is_ready_(std::make_shared<bool>(false)) {
    stream.add_callback([is_ready = is_ready_] { *is_ready = true; });
  }

  // Call it once, on the stream's thread. It synchronizes, unless that has happened since the construction.
  T get() {
    if (!*is_ready_) stream_->synchronize();
    if (!*is_ready_) throw std::runtime_error("an earlier device error discarded the result");
    return std::move(*value_);
  }

 private:
  Stream* stream_ = nullptr;
  std::shared_ptr<T> value_;
  std::shared_ptr<bool> is_ready_;
};

}  // namespace manychain
