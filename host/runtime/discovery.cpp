#include "host/runtime/discovery.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <algorithm>
#include <cmath>

#include "host/core/spelling.hpp"
#include "host/io/file.hpp"
#include "host/runtime/gpu_backend.hpp"
#include "host/runtime/host_runtime.hpp"
#include "host/runtime/module_loader.hpp"
#include "host/runtime/resource_limits.hpp"
#include "host/runtime/thread_pool.hpp"
#include "manychain/manychain.hpp"

namespace manychain {
namespace {

// A job that the CPU finishes in this time is over before CUDA has started up.
constexpr double gpu_start_seconds = 0.3;

struct InstructionSet {
  const char* name;
  bool is_supported;
};

std::vector<InstructionSet> detect_instruction_sets() {
#if defined(__x86_64__)
  const bool baseline = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
  return {{"avx512", avx512}, {"avx2", avx2}, {"baseline", baseline}};
#else
  return {{"baseline", true}};
#endif
}

const kernels::Runtime& load_gpu_runtime() {
  if (get_gpu_backend().runtime != nullptr) return *get_gpu_backend().runtime;
  reserve_standard_descriptors();  // the driver opens files of its own
  if (!exists(get_built_in_module_path("runtime-cuda")))
    throw std::runtime_error("this build was made without the CUDA toolkit");
  return *reinterpret_cast<decltype(&manychain_runtime)>(
      find_module_symbol(get_built_in_module_path("runtime-cuda"), "manychain_runtime"))();
}

struct GpuCount {
  int count = 0;
  std::string reason{};  // if the count is 0
};

GpuCount count_gpus() try {
  int count = 0;
  throw_if_failed(load_gpu_runtime().count_devices(&count));
  return {count, "CUDA found no device"};
} catch (const std::runtime_error& error) {
  return {0, error.what()};
}

struct GpuStatus {
  kernels::DeviceProperties properties{};  // a card that cannot be used may still have a name
  std::optional<std::string> error_message{};
};

GpuStatus query_gpu(int index) {
  GpuStatus status;
  if (const kernels::ErrorMessage error_message = load_gpu_runtime().describe(index, &status.properties))
    status.error_message = error_message;
  return status;
}

}  // namespace

GpuBackend& get_gpu_backend() {
  static GpuBackend backend;
  return backend;
}

std::uint32_t count_available_cores() {
  cpu_set_t allowed;
  const int core_count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return static_cast<std::uint32_t>(
      std::min<double>(core_count, std::ceil(get_process_limits().cpu_count.get_share())));
}

std::size_t get_host_memory_bytes() {
  return static_cast<std::size_t>(get_process_limits().memory_bytes.get_share());
}

std::size_t get_unshared_memory_bytes(const Device& device) {
  return device.is_gpu ? device.memory_bytes
                       : static_cast<std::size_t>(get_process_limits().memory_bytes.get_total());
}

std::vector<std::string> list_instruction_sets() {
  std::vector<std::string> names;
  for (const auto& [name, is_supported] : detect_instruction_sets()) {
    if (is_supported && exists(get_built_in_module_path(std::string("probit-") + name)))
      names.emplace_back(name);
  }
  return names;
}

std::uint32_t choose_thread_count(std::optional<std::uint32_t> requested) {
  constexpr std::uint32_t max_thread_count = 4096;
  if (requested && (*requested < 1 || *requested > max_thread_count))
    throw InputError(fmt::format("{} must be from 1 to {}, not {}", format_option("threads"),
                                 max_thread_count, *requested));
  return requested ? *requested : count_available_cores();
}

Device open_cpu(const std::optional<std::string>& instruction_set, std::optional<std::uint32_t> threads) {
  const std::vector<std::string> usable = list_instruction_sets();
  if (usable.empty()) {
    throw std::runtime_error(
        "no module for this processor is installed; on x86-64, the baseline needs SSE4.2");
  }
  const std::string chosen = instruction_set.value_or(usable.front());
  if (!std::ranges::contains(usable, chosen)) {
    throw InputError(fmt::format("the instruction set '{}' is not available; this machine has {}", chosen,
                                 fmt::join(usable, ", ")));
  }
  return {.backend = chosen,
          .name = chosen,
          .runtime = &get_host_runtime(),
          .workers = std::make_shared<ThreadPool>(choose_thread_count(threads)),
          .memory_bytes = get_host_memory_bytes()};
}

Device open_gpu(std::uint32_t first_index, std::optional<std::uint32_t> threads, const GpuCheck& check) {
  const auto [count, reason] = count_gpus();
  if (count == 0) throw GpuError(reason);
  std::vector<std::string> reasons;
  bool is_compile_error = false;
  for (int offset = 0; offset < count; ++offset) {
    const auto index = static_cast<int>((first_index + offset) % count);
    const auto [properties, error_message] = query_gpu(index);
    Device gpu{.is_gpu = true,
               .has_size_classes = true,
               .backend = get_gpu_backend().name,
               .name = properties.name.data(),
               .runtime = &load_gpu_runtime(),
               .index = index,
               .workers = std::make_shared<ThreadPool>(choose_thread_count(threads)),
               .memory_bytes = properties.free_bytes,
               .multiprocessor_count = properties.multiprocessor_count};
    try {
      if (error_message) throw GpuError(*error_message);
      if (check) check(gpu);
      return gpu;
    } catch (const GpuError& error) {
      reasons.push_back(fmt::format("GPU {} ({}): {}", index, gpu.name, error.what()));
      is_compile_error = is_compile_error || error.is_compile_error;
    }
  }
  throw GpuError(fmt::to_string(fmt::join(reasons, "; ")), is_compile_error);
}

Device choose_device(const DeviceOptions& options, double core_seconds, const GpuCheck& check,
                     std::vector<std::string>& warnings) {
  if (options.device == DeviceChoice::gpu) {
    try {
      return open_gpu(0, options.threads, check);
    } catch (const GpuError& error) {
      const std::string message =
          fmt::format("{}: no GPU can be used: {}", format_option("device", "gpu"), error.what());
      if (error.is_compile_error) throw CompileError(message);
      throw InputError(message);
    }
  }
  Device cpu = open_cpu(options.instruction_set, options.threads);
  const bool is_cpu_requested = options.device == DeviceChoice::cpu || options.instruction_set;
  if (is_cpu_requested || core_seconds / count_available_cores() < gpu_start_seconds ||
      count_gpus().count == 0)
    return cpu;
  try {
    return open_gpu(0, options.threads, check);
  } catch (const GpuError& error) {
    warnings.push_back(fmt::format("the CPU was used, because no GPU could be: {}", error.what()));
    return cpu;
  }
}

std::vector<DeviceListing> list_devices() {
  std::vector<DeviceListing> listings;
  const auto [count, reason] = count_gpus();
  if (count == 0) listings.push_back({"gpu", "cuda", false, reason});
  for (int index = 0; index < count; ++index) {
    const auto [properties, error_message] = query_gpu(index);
    listings.push_back({"gpu", properties.name.front() != '\0' ? properties.name.data() : "cuda",
                        !error_message,
                        error_message.value_or(fmt::format("{} MiB free", properties.free_bytes >> 20))});
  }
  std::ranges::stable_partition(listings, &DeviceListing::usable);
  const std::vector<std::string> usable = list_instruction_sets();
  for (const auto& [name, is_supported] : detect_instruction_sets()) {
    if (std::ranges::contains(usable, name)) {
      listings.push_back({"cpu", name, true, fmt::format("{} threads", count_available_cores())});
    } else {
      listings.push_back({"cpu", name, false, is_supported ? "not in this build" : "not in this processor"});
    }
  }
  return listings;
}

}  // namespace manychain
