// The settings that a checkpoint stores, and the rules for resuming it under another configuration.
#pragma once

#include <map>

#include "host/driver/checkpoint.hpp"
#include "host/driver/run_config.hpp"

namespace manychain {

// An option that was not given has the empty string as its value.
struct RunSettings {
  std::string command;
  std::string model;
  std::map<std::string, std::string> model_settings;
  std::string samplers;
  std::string precision;
  std::optional<std::string> code_digest;  // of the user's headers; not compared if absent
  std::optional<std::string> init_digest{};
  std::string warmup;
  std::string quantities;
  std::string draws;
  std::string draws_chains;
  std::vector<std::uint32_t> strides;
  std::uint64_t seed = 0;
  kernels::Superchains superchains{};
  std::string backend;
  std::optional<std::uint32_t> step_count;
  bool is_sampler_named = false;
  std::string default_reason{};

  void serialize(Archive& archive);
};

// Hashes the model's data and the user's headers.
RunSettings compute_run_settings(const RunConfig& config);

// The sampler of a checkpoint that `sample` wrote for `model`, unless the user named it.
std::optional<DefaultSampler> read_saved_default(const Checkpoint& checkpoint, const Model& model);

// Replaces the defaults in `current` and `config` by their `saved` values. Throws CheckpointMismatch if the
// two runs differ in anything else but `backend` and `step_count`.
void adopt_saved_settings(const RunSettings& saved, RunSettings& current, RunConfig& config);

}  // namespace manychain
