// Stands in for runtime-cuda.so. Its memory is the host's, and MANYCHAIN_STUB_GPUS has a letter for each
// card: 'u' if it is usable, 'b' if it is busy, and 'm' if it opens but cannot allocate memory.
#include <cstdlib>
#include <string_view>

#include "host/runtime/host_runtime.hpp"

namespace manychain::test {
namespace {

std::string_view get_cards() {
  const char* const cards = std::getenv("MANYCHAIN_STUB_GPUS");
  return cards == nullptr ? "" : cards;
}

kernels::Runtime make_stub_runtime() {
  kernels::Runtime runtime = get_host_runtime();
  runtime.count_devices = [](int* count) -> kernels::ErrorMessage {
    *count = static_cast<int>(get_cards().size());
    return *count == 0 ? "the stub has no driver" : nullptr;
  };
  runtime.describe = [](int device, kernels::DeviceProperties* properties) -> kernels::ErrorMessage {
    *properties = {.free_bytes = std::size_t{1} << 30, .multiprocessor_count = 2};
    std::snprintf(properties->name.data(), properties->name.size(), "stub %d", device);
    return get_cards()[device] == 'b' ? "the card is busy" : nullptr;
  };
  runtime.allocate = [](int device, std::size_t bytes, void** memory) -> kernels::ErrorMessage {
    return get_cards()[device] == 'm' ? "the card has no memory"
                                      : get_host_runtime().allocate(device, bytes, memory);
  };
  return runtime;
}

}  // namespace
}  // namespace manychain::test

const manychain::kernels::Runtime* manychain_runtime() {
  static const manychain::kernels::Runtime runtime = manychain::test::make_stub_runtime();
  return &runtime;
}
