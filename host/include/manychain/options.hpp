// The options of each command. An empty option selects its default.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "manychain/models.hpp"

namespace manychain {

class CheckpointLock;
class Ranks;

enum class DeviceChoice { automatic, cpu, gpu };
enum class ExactChoice { if_quick, always, never };
enum class Precision { mixed, full_double };

struct Progress {
  std::string phase;
  double fraction;  // of this phase; a run may add phases as it goes
};

// Where chains run, and from which seed.
struct DeviceOptions {
  std::optional<std::uint64_t> seed;
  DeviceChoice device = DeviceChoice::automatic;
  std::optional<std::string> instruction_set;  // on the CPU: baseline, avx2 or avx512
  std::optional<std::uint32_t> threads;
  std::optional<Precision> precision;  // mixed, but double for a user's model

  // Called about ten times a second. It may throw to end the run.
  std::function<void(const Progress&)> on_progress;

  // Once it is true, the run returns what it has, or throws Interrupted if it has nothing yet.
  const std::atomic<bool>* stop = nullptr;
};

struct RunOptions : DeviceOptions {
  std::optional<std::uint32_t> chains;
  std::optional<std::uint32_t> warmup;
  std::optional<std::uint32_t> steps;
  std::optional<double> time_limit;  // seconds
  std::vector<std::string> quantities;
  bool with_plots = false;                 // gathers what to_html draws
  std::optional<double> device_memory;     // in MB; chains that need more take turns on the device
  std::optional<std::string> checkpoint;   // a file to save to, and to continue from if it is there
  std::optional<double> checkpoint_every;  // seconds
  std::vector<ModelData> init;  // starting values by name; the chains are divided evenly among the entries
  Ranks* ranks = nullptr;       // for manychain-mpi

  // Setting it to true makes the run save its checkpoint after the current launch. The run resets it.
  std::atomic<bool>* save_request = nullptr;

  // For the programs, which lock the checkpoint before they read their input. If null, the run locks it.
  const CheckpointLock* checkpoint_lock = nullptr;
};

struct DrawOptions {
  std::optional<std::uint32_t> chains;  // by default all
  std::optional<std::string> folder;    // the directory of the spool file; by default they stay in memory
};

struct SampleOptions : RunOptions {
  std::optional<std::string> kernel;  // such as "hmc", "hmc:leapfrog=10" or "mine.hpp"
  double mcse = 0.01;                 // the standard error to reach, in posterior sds
  std::optional<std::uint32_t> thin;  // 1, or a sweep if draws are kept and the steps are not given
  std::optional<DrawOptions> draws;   // keeps the draws, and not only their summary
};

struct CompareOptions : RunOptions {
  std::vector<std::string> kernels;   // the first is the baseline; by default, the model's usual ones
  std::vector<std::uint32_t> thin;    // by default 1, or a range of strides if there is a cost of recording
  std::optional<double> record_cost;  // of one draw, in steps
  std::optional<double> ratio_precision;  // the relative half-width that every ratio's interval must reach
  ExactChoice exact = ExactChoice::if_quick;
};

struct ExactOptions {
  std::optional<std::uint32_t> threads;
  std::optional<double> memory_limit;  // in MB; by default half of what the process may use

  // Receives the junction tree's size before a large one is computed.
  std::function<void(const std::string&)> on_plan;
  std::function<void(const Progress&)> on_progress;  // as in DeviceOptions
  const std::atomic<bool>* stop = nullptr;           // once it is true, Interrupted is thrown
};

struct OptimizeOptions {
  double time_limit = 60;  // seconds
  std::optional<std::uint32_t> threads;
};

}  // namespace manychain
