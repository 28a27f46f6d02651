// A device that runs chains, and buffers in its memory.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/runtime/stream.hpp"
#include "kernels/exec/workers.hpp"
#include "kernels/launch/module.hpp"

namespace manychain {

struct Device {
  bool is_gpu = false;
  bool has_size_classes = false;
  std::string backend;  // the suffix of its modules' names
  std::string name;
  const kernels::Runtime* runtime = nullptr;
  int index = 0;
  std::shared_ptr<kernels::Workers> workers;  // the host's threads
  std::uint32_t warp_count = 0;               // 0 leaves it to the backend
  std::size_t memory_bytes = 0;
  std::uint32_t multiprocessor_count = 0;  // of a GPU

  // The chains that give each multiprocessor of a GPU 32 warps.
  std::uint32_t get_fill_chain_count() const { return multiprocessor_count * 1024; }

  // The calling thread's.
  Stream& get_stream() const { return Stream::get(*runtime, index); }

  kernels::Module load_module(const std::string& model) const;
};

// Its operations are ordered on the calling thread's stream. Copies share the memory, which is released after
// the last of them is destroyed and the operations enqueued until then are complete.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(const Device& device, std::size_t bytes);

  template <class T>
  DeviceBuffer(const Device& device, const std::vector<T>& values)
      : DeviceBuffer(device, values.size() * sizeof(T)) {
    upload(values);
  }

  template <class T>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }
  std::size_t get_byte_count() const { return bytes_; }

  void clear() const;

  // Does not wait, and `values` may be destroyed on return. `first` is an index of elements.
  template <std::ranges::contiguous_range Range>
  void upload(const Range& values, std::size_t first = 0) const {
    const std::span source(values);
    if (!source.empty())
      get_stream().upload(data<std::ranges::range_value_t<Range>>() + first, source.data(),
                          source.size_bytes());
  }

  // Waits for the stream. By default it returns all elements from `first` on.
  template <class T>
  std::vector<T> download(std::size_t first = 0, std::size_t count = std::dynamic_extent) const {
    const auto values = std::make_shared<std::vector<T>>(std::min(count, bytes_ / sizeof(T) - first));
    if (values->empty()) return {};
    get_stream().download({values, values->data()}, data<T>() + first, values->size() * sizeof(T));
    get_stream().synchronize();
    return std::move(*values);
  }

 private:
  Stream& get_stream() const { return Stream::get(*runtime_, device_); }

  const kernels::Runtime* runtime_ = nullptr;
  int device_ = 0;
  std::size_t bytes_ = 0;
  std::shared_ptr<void> memory_;
};

// A model's Data and a sampler's tables, with the device memory that they point into.
struct DeviceModel {
  std::shared_ptr<const void> data;
  std::vector<DeviceBuffer> buffers;
  kernels::SamplerTables tables{};

  template <class T>
  const T* add_buffer(const Device& device, const std::vector<T>& values) {
    return buffers.emplace_back(device, values).template data<const T>();
  }
};

}  // namespace manychain
