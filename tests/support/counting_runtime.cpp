#include "tests/support/counting_runtime.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "host/runtime/host_runtime.hpp"

namespace manychain::test {
namespace {

using kernels::ErrorMessage;

constexpr double simulated_launch_seconds = 1e-4;

struct SharedState {
  std::mutex mutex;
  std::string phase;
  std::vector<DeviceCall> calls;
  std::map<const std::byte*, std::size_t> pinned_sizes;
  ErrorMessage injected_error = nullptr;
} shared_state;

struct PendingCopy {
  bool is_upload;
  void* pinned;
  std::vector<std::byte> bytes;
};

// A pointer has no destructor, so a Stream may still synchronize while its thread exits.
thread_local std::vector<PendingCopy>* pending_copies = nullptr;
thread_local std::uint64_t synchronize_count = 0;
thread_local bool is_timing = false;

void log_call(DeviceOperation operation, std::size_t bytes = 0) {
  const std::scoped_lock lock(shared_state.mutex);
  shared_state.calls.push_back({operation, bytes, shared_state.phase});
}

ErrorMessage enqueue_copy(PendingCopy copy) {
  log_call(copy.is_upload ? DeviceOperation::upload : DeviceOperation::download, copy.bytes.size());
  const auto* const first = static_cast<const std::byte*>(copy.pinned);
  const std::scoped_lock lock(shared_state.mutex);
  const auto contains_copy = [&](const auto& range) {
    return std::less_equal()(range.first, first) &&
           std::less_equal()(first + copy.bytes.size(), range.first + range.second);
  };
  if (std::ranges::none_of(shared_state.pinned_sizes, contains_copy))
    return "the host memory of a copy is not pinned";
  if (pending_copies == nullptr) pending_copies = new std::vector<PendingCopy>;
  pending_copies->push_back(std::move(copy));
  return nullptr;
}

kernels::Runtime make_counting_runtime() {
  kernels::Runtime runtime = get_host_runtime();
  runtime.describe = [](int /*device*/, kernels::DeviceProperties* properties) -> ErrorMessage {
    *properties = {{"counting"}, std::size_t{1} << 30, 4};
    return nullptr;
  };
  runtime.allocate_pinned = [](int device, std::size_t bytes, void** memory) {
    log_call(DeviceOperation::allocate_pinned, bytes);
    const ErrorMessage error = get_host_runtime().allocate_pinned(device, bytes, memory);
    const std::scoped_lock lock(shared_state.mutex);
    if (error == nullptr) shared_state.pinned_sizes[static_cast<std::byte*>(*memory)] = bytes;
    return error;
  };
  runtime.upload = [](int /*device*/, void* destination, const void* source, std::size_t bytes) {
    std::memcpy(destination, source, bytes);
    const auto* const first = static_cast<const std::byte*>(source);
    return enqueue_copy({true, const_cast<void*>(source), {first, first + bytes}});
  };
  runtime.download = [](int device, void* destination, const kernels::StridedRows* source) {
    std::vector<std::byte> bytes(source->row_bytes * source->row_count);
    get_host_runtime().download(device, bytes.data(), source);
    std::memset(destination, 0xFF, bytes.size());  // NaN
    return enqueue_copy({false, destination, std::move(bytes)});
  };
  runtime.synchronize = [](int /*device*/) -> ErrorMessage {
    log_call(DeviceOperation::synchronize);
    ++synchronize_count;
    const std::unique_ptr<std::vector<PendingCopy>> copies(std::exchange(pending_copies, nullptr));
    for (const auto& [is_upload, pinned, bytes] : copies ? std::span(*copies) : std::span<PendingCopy>()) {
      if (!is_upload) std::memcpy(pinned, bytes.data(), bytes.size());
      if (std::memcmp(pinned, bytes.data(), bytes.size()) != 0)
        return "the source of a pending upload has changed";
    }
    const std::scoped_lock lock(shared_state.mutex);
    return std::exchange(shared_state.injected_error, nullptr);
  };
  // An event holds the number of its thread's synchronisations before it. Each timed launch has two.
  runtime.record_event = [](int /*device*/, void** event) -> ErrorMessage {
    is_timing = !is_timing;
    if (is_timing) log_call(DeviceOperation::timed_launch);
    *event = new std::uint64_t(synchronize_count);
    return nullptr;
  };
  runtime.get_elapsed_seconds = [](int /*device*/, void* /*start*/, void* end,
                                   double* seconds) -> ErrorMessage {
    *seconds = simulated_launch_seconds;
    return *static_cast<std::uint64_t*>(end) < synchronize_count ? nullptr : "the event is not complete";
  };
  runtime.destroy_event = [](int /*device*/, void* event) -> ErrorMessage {
    delete static_cast<std::uint64_t*>(event);
    return nullptr;
  };
  return runtime;
}

}  // namespace

CountingGpu::CountingGpu() : original_backend_(get_gpu_backend()) {
  static const kernels::Runtime runtime = make_counting_runtime();
  get_gpu_backend() = {"emulated", &runtime};
  Stream::get(runtime, 0).synchronize();  // completes an earlier test's operations
  set_phase("");
  take_calls();
}

CountingGpu::~CountingGpu() { get_gpu_backend() = original_backend_; }

void CountingGpu::set_phase(std::string phase) {
  const std::scoped_lock lock(shared_state.mutex);
  shared_state.phase = std::move(phase);
}

std::vector<DeviceCall> CountingGpu::take_calls() {
  const std::scoped_lock lock(shared_state.mutex);
  return std::exchange(shared_state.calls, {});
}

void CountingGpu::inject_error(const char* error) {
  const std::scoped_lock lock(shared_state.mutex);
  shared_state.injected_error = error;
}

std::size_t count_calls(const std::vector<DeviceCall>& calls, DeviceOperation operation,
                        const std::string& phase) {
  return std::ranges::count_if(calls, [&](const DeviceCall& call) {
    return call.operation == operation && (phase.empty() || call.phase == phase);
  });
}

}  // namespace manychain::test
