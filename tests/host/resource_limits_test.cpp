// cgroup limits, read from directory trees that the tests write, and their division among ranks.
#include "host/runtime/resource_limits.hpp"

#include <algorithm>
#include <limits>

#include "host/core/random_source.hpp"
#include "host/runtime/discovery.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/program.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

class CgroupTree : public Program {
 protected:
  static constexpr double unlimited = std::numeric_limits<double>::infinity();
  static constexpr const char* unified_mount = "30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";

  void write_file(const std::string& name, const std::string& text) const {
    const std::filesystem::path file = path(name.c_str());
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  }

  ResourceLimits read_limits(const std::string& cgroups, const std::string& mounts) const {
    write_file("proc/self/cgroup", cgroups);
    write_file("proc/self/mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda rw\n" + mounts);
    return read_cgroup_limits(path(""));
  }
};

TEST_F(CgroupTree, Version2TakesMinimumOverAncestors) {
  RandomSource random(1, 0);
  for (int trial = 0; trial < 40; ++trial) {
    std::string cgroup = fmt::format("/trial{}", trial);
    double expected_bytes = unlimited;
    double expected_cpu_count = unlimited;
    const auto draw_limit = [&](double unit, double& minimum) {
      const double limit = 1 + random.below(100);
      if (random.below(2) == 0) return std::string("max");
      minimum = std::min(minimum, limit * 1000 / unit);
      return fmt::to_string(limit * 1000);
    };
    for (std::uint32_t depth = 1 + random.below(4); depth > 0; --depth) {
      write_file("cg" + cgroup + "/sibling/memory.max", "1");
      cgroup += "/a:b c";
      write_file("cg" + cgroup + "/memory.max", draw_limit(1, expected_bytes));
      write_file("cg" + cgroup + "/memory.high", draw_limit(1, expected_bytes));
      write_file("cg" + cgroup + "/cpu.max", draw_limit(20000, expected_cpu_count) + " 20000");
    }
    write_file("cg" + cgroup + "/child/memory.max", "1");
    const ResourceLimits limits = read_limits("0::" + cgroup, unified_mount);
    EXPECT_EQ(limits.memory_bytes.get_share(), expected_bytes) << trial;
    EXPECT_EQ(limits.cpu_count.get_share(), expected_cpu_count) << trial;
  }
}

TEST_F(CgroupTree, Version1ReadsEachControllerBelowItsMountRoot) {
  write_file("cpu mount/cpu.cfs_quota_us", "150000");
  write_file("cpu mount/cpu.cfs_period_us", "100000");
  write_file("cpu mount/task/cpu.cfs_quota_us", "-1");
  write_file("cpu mount/task/cpu.cfs_period_us", "100000");
  write_file("memory/job/memory.limit_in_bytes", "5000");
  write_file("memory/job/step/memory.limit_in_bytes", "9223372036854771712");
  const std::string cgroups = "5:cpuset:/other\n4:cpu,cpuacct:/box\\x2d1/task\n3:memory:/job/step\n0::/";
  const std::string mounts =
      "31 1 0:27 /box\\134x2d1 /cpu\\040mount rw - cgroup cgroup rw,cpu,cpuacct\n"
      "32 1 0:28 / /memory rw - cgroup cgroup rw,memory";
  EXPECT_EQ(read_limits(cgroups, mounts).cpu_count.get_share(), 1.5);
  EXPECT_EQ(read_limits(cgroups, mounts).memory_bytes.get_share(), 5000);
  write_file("memory/job/step/memory.stat", "cache 7\nhierarchical_memory_limit 3000\ntotal_cache 7");
  EXPECT_EQ(read_limits(cgroups, mounts).memory_bytes.get_share(), 3000);
}

TEST_F(CgroupTree, NamespaceRootAppliesOnlyToProcessesInsideIt) {
  EXPECT_EQ(read_cgroup_limits(path("")).memory_bytes.get_share(), unlimited);
  write_file("cg/memory.max", "4096");
  EXPECT_EQ(read_limits("0::/", unified_mount).memory_bytes.get_share(), 4096);
  EXPECT_EQ(read_limits("0::/../outside", unified_mount).memory_bytes.get_share(), unlimited);
}

TEST_F(CgroupTree, RanksShareOnlyTheLimitsThatTheyHaveInCommon) {
  write_file("cg/job/memory.max", "900");
  std::vector<ScopedLimits> ranks;
  std::vector<std::uint64_t> scopes;
  for (const std::string bytes : {"200", "500", "max"}) {
    write_file("cg/job/" + bytes + "/memory.max", bytes);
    ranks.push_back(read_limits("0::/job/" + bytes, unified_mount).memory_bytes);
    scopes.append_range(ranks.back().get_scopes());
  }
  for (ScopedLimits& rank : ranks) rank.share_among(scopes);
  EXPECT_EQ(ranks[0].get_share(), 200);
  EXPECT_EQ(ranks[1].get_share(), 300);
  EXPECT_EQ(ranks[2].get_share(), 300);
  EXPECT_EQ(ranks[2].get_total(), 900);
}

TEST(ProcessLimits, BoundDefaultThreadsChainsAndDraws) {
  const ResourceLimits original = get_process_limits();
  get_process_limits().cpu_count.add(1, 0.4);
  get_process_limits().memory_bytes.add(1, 2e7);
  EXPECT_EQ(choose_thread_count({}), 1);
  EXPECT_EQ(choose_thread_count(3), 3);
  const ModelPointer model = make_gaussian({2, 0});
  SampleOptions options = make_seeded_options();
  options.kernel = "gibbs";
  options.warmup = 2;
  options.steps = 2;
  options.chains = 1'000'000;
  EXPECT_THAT(get_input_error([&] { sample(*model, options); }), HasSubstr("1000000 chains need"));
  options.chains = 1000;
  options.steps = 2000;
  options.draws.emplace();
  EXPECT_THAT(get_input_error([&] { sample(*model, options); }), HasSubstr("memory has 0.02 GB"));
  get_process_limits() = original;
}

}  // namespace
}  // namespace manychain::test
