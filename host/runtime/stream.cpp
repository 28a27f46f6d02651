#include "host/runtime/stream.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "host/runtime/host_runtime.hpp"

namespace manychain {
namespace {

constexpr std::size_t pinned_chunk_bytes = std::size_t{8} << 20;
constexpr std::size_t max_pinned_chunk_count = 16;  // for each stream
constexpr std::size_t staging_alignment = 64;
constexpr std::size_t max_pitch_bytes = std::numeric_limits<int>::max();  // cudaDevAttrMaxPitch

// Pinning memory is slow and freeing it blocks, so all threads reuse the chunks until the process exits.
std::shared_ptr<std::byte> acquire_pinned_chunk(const kernels::Runtime& runtime, int device) {
  struct Pool {
    std::mutex mutex;
    std::map<decltype(runtime.allocate_pinned), std::vector<void*>> free_chunks;
  };
  static Pool& pool = *new Pool;  // never destroyed, since a thread may outlive the static objects
  std::unique_lock lock(pool.mutex);
  std::vector<void*>& free_chunks = pool.free_chunks[runtime.allocate_pinned];
  void* memory = nullptr;
  if (!free_chunks.empty()) {
    memory = free_chunks.back();
    free_chunks.pop_back();
  }
  lock.unlock();
  if (memory == nullptr) throw_if_failed(runtime.allocate_pinned(device, pinned_chunk_bytes, &memory));
  return {static_cast<std::byte*>(memory), [&free_chunks](std::byte* chunk) {
            const std::scoped_lock release_lock(pool.mutex);
            free_chunks.push_back(chunk);
          }};
}

}  // namespace

void throw_if_failed(kernels::ErrorMessage error) {
  if (error != nullptr) throw std::runtime_error(error);
}

Stream& Stream::get(const kernels::Runtime& runtime, int device) {
  thread_local std::map<std::pair<const kernels::Runtime*, int>, Stream> streams;
  return streams.try_emplace({&runtime, device}, runtime, device).first->second;
}

Stream::Stream(const kernels::Runtime& runtime, int device)
    : runtime_(runtime), device_(device), is_host_(&runtime == &get_host_runtime()) {}

// The chunks return to the pool, so their copies must be complete. Nothing reads the results any more.
Stream::~Stream() {
  if (!chunks_.empty() || !callbacks_.empty()) runtime_.synchronize(device_);
}

std::byte* Stream::allocate_staging(std::size_t bytes) {
  if (chunks_.empty() || used_bytes_ + bytes > pinned_chunk_bytes) {
    if (chunks_.size() == max_pinned_chunk_count) synchronize();
    chunks_.push_back(acquire_pinned_chunk(runtime_, device_));
    used_bytes_ = 0;
  }
  std::byte* const staging = chunks_.back().get() + used_bytes_;
  used_bytes_ += (bytes + staging_alignment - 1) / staging_alignment * staging_alignment;
  return staging;
}

void Stream::upload(void* destination, const void* source, std::size_t bytes) {
  if (is_host_) return throw_if_failed(runtime_.upload(device_, destination, source, bytes));
  for (std::size_t offset = 0; offset < bytes; offset += pinned_chunk_bytes) {
    const std::size_t part_bytes = std::min(pinned_chunk_bytes, bytes - offset);
    std::byte* const staging = allocate_staging(part_bytes);
    std::memcpy(staging, static_cast<const std::byte*>(source) + offset, part_bytes);
    throw_if_failed(
        runtime_.upload(device_, static_cast<std::byte*>(destination) + offset, staging, part_bytes));
  }
}

void Stream::download(const std::shared_ptr<void>& destination, kernels::StridedRows source) {
  const std::size_t bytes = source.row_bytes * source.row_count;
  if (bytes == 0) return;
  if (source.row_bytes == source.pitch_bytes) source = {source.first, bytes, bytes, 1};
  if (is_host_) return throw_if_failed(runtime_.download(device_, destination.get(), &source));
  const std::size_t max_row_count =
      source.pitch_bytes > max_pitch_bytes ? 1 : std::max(1UZ, pinned_chunk_bytes / source.row_bytes);
  for (std::size_t offset = 0; offset < bytes;) {
    // Either whole rows or a part of one.
    const std::size_t row = offset / source.row_bytes;
    const std::size_t column = offset % source.row_bytes;
    const kernels::StridedRows part{
        static_cast<const std::byte*>(source.first) + row * source.pitch_bytes + column,
        std::min(pinned_chunk_bytes, source.row_bytes - column), source.pitch_bytes,
        std::min(max_row_count, source.row_count - row)};
    const std::size_t part_bytes = part.row_bytes * part.row_count;
    std::byte* const staging = allocate_staging(part_bytes);
    throw_if_failed(runtime_.download(device_, staging, &part));
    add_callback(
        [=] { std::memcpy(static_cast<std::byte*>(destination.get()) + offset, staging, part_bytes); });
    offset += part_bytes;
  }
}

void Stream::add_callback(std::move_only_function<void()> callback) {
  if (is_host_) return callback();
  callbacks_.push_back(std::move(callback));
}

std::shared_ptr<void> Stream::record_event() const {
  void* event = nullptr;
  throw_if_failed(runtime_.record_event(device_, &event));
  return {event, std::bind_front(runtime_.destroy_event, device_)};
}

void Stream::enqueue_timed(const std::function<void()>& enqueue,
                           std::move_only_function<void(double)> on_timed) {
  std::shared_ptr<void> start = record_event();
  enqueue();
  add_callback(
      [this, start = std::move(start), end = record_event(), on_timed = std::move(on_timed)] mutable {
        double seconds = 0;
        throw_if_failed(runtime_.get_elapsed_seconds(device_, start.get(), end.get(), &seconds));
        on_timed(seconds);
      });
}

void Stream::synchronize() {
  // Both are released on return, also after an error.
  const auto chunks = std::exchange(chunks_, {});
  auto callbacks = std::exchange(callbacks_, {});
  throw_if_failed(runtime_.synchronize(device_));
  for (auto& callback : callbacks) std::exchange(callback, nullptr)();
}

}  // namespace manychain
