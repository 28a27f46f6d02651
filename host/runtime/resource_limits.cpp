#include "host/runtime/resource_limits.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <ranges>
#include <string>

#include "host/runtime/device.hpp"
#include "host/runtime/host_runtime.hpp"

namespace manychain {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t machine_scope = 0;  // a cgroup's scope is its inode number, which is never 0

std::vector<std::string> split_proc_fields(const std::string& text, char separator) {
  return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

// mountinfo writes white space and backslashes as a backslash and three octal digits.
std::string unescape_mount_path(std::string path) {
  for (std::size_t index = 0; (index = path.find('\\', index)) != std::string::npos; ++index)
    path.replace(index, 4, 1, static_cast<char>(std::stoi(path.substr(index + 1, 3), nullptr, 8)));
  return path;
}

// The process's cgroup for each version 1 controller, and under "" for version 2.
std::map<std::string, fs::path> read_cgroup_paths(const fs::path& root) {
  std::map<std::string, fs::path> paths;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (controllers.empty()) paths[""] = path;
    for (const std::string& controller : split_proc_fields(controllers, ',')) paths[controller] = path;
  }
  return paths;
}

// A missing file and "max" read as 0, and version 1 writes -1 for no quota. None of these sets a limit.
double read_cgroup_number(const fs::path& path) {
  double number = 0;
  std::ifstream(path) >> number;
  return number;
}

// Version 1 also reports the limit of ancestors that a container does not mount.
double read_hierarchical_memory_limit(const fs::path& directory) {
  std::ifstream file(directory / "memory.stat");
  double value = 0;
  for (std::string key; file >> key >> value;) {
    if (key == "hierarchical_memory_limit") return value;
  }
  return 0;
}

void add_cgroup_limits(const fs::path& directory, const std::string& controller, bool is_leaf,
                       ResourceLimits& limits) {
  struct stat status{};
  if (stat(directory.c_str(), &status) != 0) return;
  const auto add_memory_limit = [&](double bytes) {
    if (bytes > 0) limits.memory_bytes.add(status.st_ino, bytes);
  };
  double quota = 0;
  double period = 0;
  if (controller.empty()) {
    // Above memory.high a process is throttled until it frees memory, which a run never does.
    for (const char* name : {"memory.max", "memory.high"})
      add_memory_limit(read_cgroup_number(directory / name));
    std::ifstream(directory / "cpu.max") >> quota >> period;
  } else if (controller == "memory") {
    add_memory_limit(read_cgroup_number(directory / "memory.limit_in_bytes"));
    if (is_leaf) add_memory_limit(read_hierarchical_memory_limit(directory));
  } else {
    quota = read_cgroup_number(directory / "cpu.cfs_quota_us");
    period = read_cgroup_number(directory / "cpu.cfs_period_us");
  }
  if (quota > 0 && period > 0) limits.cpu_count.add(status.st_ino, quota / period);
}

// Of the controllers that set limits, as keys of read_cgroup_paths. `fields` is a line of mountinfo, which
// ends with the file system's type, source and options.
std::vector<std::string> get_mounted_controllers(const std::vector<std::string>& fields) {
  constexpr std::size_t min_field_count = 10;
  if (fields.size() < min_field_count) return {};
  const std::string& type = fields[fields.size() - 3];
  if (type == "cgroup2") return {""};
  if (type != "cgroup") return {};
  std::vector<std::string> options = split_proc_fields(fields.back(), ',');
  std::erase_if(options, [](const std::string& option) { return option != "memory" && option != "cpu"; });
  return options;
}

}  // namespace

void ScopedLimits::add(std::uint64_t scope, double amount) {
  if (!limits_.contains(scope) || amount < limits_[scope].total) limits_[scope] = {amount, amount};
}

std::vector<std::uint64_t> ScopedLimits::get_scopes() const {
  return limits_ | std::views::keys | std::ranges::to<std::vector>();
}

void ScopedLimits::share_among(std::span<const std::uint64_t> scopes) {
  for (auto& [scope, limit] : limits_)
    limit.share = limit.total / static_cast<double>(std::ranges::count(scopes, scope));
}

double ScopedLimits::get_share() const { return get_minimum(&Limit::share); }
double ScopedLimits::get_total() const { return get_minimum(&Limit::total); }

double ScopedLimits::get_minimum(double Limit::* amount) const {
  double minimum = std::numeric_limits<double>::infinity();
  for (const auto& [scope, limit] : limits_) minimum = std::min(minimum, limit.*amount);
  return minimum;
}

ResourceLimits read_cgroup_limits(const fs::path& root) {
  const std::map<std::string, fs::path> paths = read_cgroup_paths(root);
  ResourceLimits limits;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (!line.contains(" - cgroup")) continue;
    const std::vector<std::string> fields = split_proc_fields(line, ' ');
    for (const std::string& controller : get_mounted_controllers(fields)) {
      if (!paths.contains(controller)) continue;
      // A container may mount only a subtree, whose root is field 3. Field 4 is the mount point.
      fs::path cgroup = paths.at(controller).lexically_relative(unescape_mount_path(fields[3]));
      if (cgroup.empty() || *cgroup.begin() == "..") continue;
      const fs::path mount_point = root / fs::path(unescape_mount_path(fields[4])).relative_path();
      add_cgroup_limits(mount_point / cgroup, controller, true, limits);
      while (!cgroup.empty()) {
        cgroup = cgroup.parent_path();
        add_cgroup_limits(mount_point / cgroup, controller, false, limits);
      }
    }
  }
  return limits;
}

ResourceLimits& get_process_limits() {
  static ResourceLimits limits = [] {
    ResourceLimits all = read_cgroup_limits("/");
    kernels::DeviceProperties facts{};
    throw_if_failed(get_host_runtime().describe(0, &facts));
    all.memory_bytes.add(machine_scope, static_cast<double>(facts.free_bytes));
    return all;
  }();
  return limits;
}

}  // namespace manychain
