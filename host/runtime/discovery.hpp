// The devices that this machine and this build offer, and the choice among them.
#pragma once

#include <functional>
#include <stdexcept>

#include "host/runtime/device.hpp"
#include "manychain/options.hpp"

namespace manychain {

// Those that are built and that this processor has, best first.
std::vector<std::string> list_instruction_sets();

// Those in the affinity mask, up to this rank's share of any cgroup CPU quota, rounded up.
std::uint32_t count_available_cores();

// By default all cores. Throws InputError if the number is out of range.
std::uint32_t choose_thread_count(std::optional<std::uint32_t> requested);

// This rank's share of the physical memory, or of a cgroup's limit if that is less.
std::size_t get_host_memory_bytes();

// The device's memory before it is divided among ranks, for defaults that must not depend on their number.
std::size_t get_unshared_memory_bytes(const Device& device);

// A GPU cannot serve a run that the CPU may still serve.
struct GpuError : std::runtime_error {
  explicit GpuError(const std::string& message, bool is_compile_error = false)
      : std::runtime_error(message), is_compile_error(is_compile_error) {}

  bool is_compile_error;  // nvcc rejects a user's header
};

// Throws GpuError to reject a GPU.
using GpuCheck = std::function<void(const Device&)>;

// The first card that opens and passes `check`, from `first_index` modulo the number of cards on. Throws
// GpuError with every card's reason if there is none.
Device open_gpu(std::uint32_t first_index = 0, std::optional<std::uint32_t> threads = {},
                const GpuCheck& check = {});

Device open_cpu(const std::optional<std::string>& instruction_set, std::optional<std::uint32_t> threads);

// `core_seconds` estimates the job's time on one CPU core. If an automatic choice finds cards but can use
// none, it takes the CPU and adds the reason to `warnings`.
Device choose_device(const DeviceOptions& options, double core_seconds, const GpuCheck& check,
                     std::vector<std::string>& warnings);

}  // namespace manychain
