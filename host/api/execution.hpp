// Executes a request, for the programs and for Python.
#pragma once

#include <variant>

#include "host/api/request.hpp"
#include "host/core/monitor.hpp"
#include "host/io/checkpoint_files.hpp"
#include "host/io/output_file.hpp"

namespace manychain::api {

using AnyResult = std::variant<SampleResult, CompareResult, ExactResult, OptimizeResult, EvaluateResult,
                               ClaimsResult, std::vector<DeviceListing>>;

// Executes any command except simulate and demo.
class Execution {
 public:
  // Checks that the outputs can be written, locks the checkpoint, and then reads the inputs.
  explicit Execution(Request request);

  AnyResult run() const;

  // Writes the report and the draws, unless the result is partial.
  void write_files(const AnyResult& any_result) const;

 private:
  void check_outputs();

  Stopwatch stopwatch_;
  Request request_;
  const std::atomic<bool>* stop_;
  std::optional<CheckpointLock> checkpoint_lock_;
  std::optional<OutputFile> report_;
  std::vector<std::vector<double>> points_;  // for evaluate
  ModelPointer model_;
};

// The original draws of a weighted kernel if `weighted` is set, and otherwise the equally weighted ones.
const Draws* select_draws(const SampleResult& result, bool weighted);

struct Simulation {
  std::uint64_t seed;
  Truth truth;
  std::string inspections;  // CSV text; empty except for a network
};

// Writes the data to `data`, and the truth and the inspections to the files that `request` names.
Simulation simulate(Request request, std::ostream& data);

}  // namespace manychain::api
