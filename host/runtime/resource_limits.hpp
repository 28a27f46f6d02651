// The limits that the machine and cgroups set on this process's memory and CPU time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <vector>

namespace manychain {

// The limits on one resource. Each has a scope, which identifies the set of processes that it covers
// together.
class ScopedLimits {
 public:
  void add(std::uint64_t scope, double amount);
  std::vector<std::uint64_t> get_scopes() const;

  // Divides each limit equally among the ranks that it covers. `scopes` joins get_scopes() of all the
  // machine's ranks.
  void share_among(std::span<const std::uint64_t> scopes);

  // The tightest limit, after and before sharing. Infinite if there is none.
  double get_share() const;
  double get_total() const;

 private:
  struct Limit {
    double total;
    double share;
  };

  double get_minimum(double Limit::* amount) const;

  std::map<std::uint64_t, Limit> limits_;
};

struct ResourceLimits {
  ScopedLimits memory_bytes;
  ScopedLimits cpu_count;  // CPU seconds per second
};

// Of the process's cgroups and their ancestors, in versions 1 and 2. `root` contains proc/ and the mount
// points.
ResourceLimits read_cgroup_limits(const std::filesystem::path& root);

// The cgroup limits and the physical memory, read once. Modify them only while no run is in progress.
ResourceLimits& get_process_limits();

}  // namespace manychain
