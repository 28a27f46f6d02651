#include "host/runtime/device.hpp"

#include "host/runtime/module_loader.hpp"

namespace manychain {

kernels::Module Device::load_module(const std::string& model) const {
  return open_module(get_built_in_module_path(model + "-" + backend));
}

DeviceBuffer::DeviceBuffer(const Device& device, std::size_t bytes)
    : runtime_(device.runtime), device_(device.index), bytes_(bytes) {
  if (bytes == 0) return;
  void* memory = nullptr;
  throw_if_failed(runtime_->allocate(device_, bytes, &memory));
  // A release fails only after a device error, which `synchronize` reports.
  memory_.reset(memory, std::bind_front(runtime_->release, device_));
}

void DeviceBuffer::clear() const {
  if (bytes_ > 0) throw_if_failed(runtime_->clear(device_, memory_.get(), bytes_));
}

}  // namespace manychain
