// The choices that are fixed before a run starts: samplers, quantities, device, chains and time limit.
#pragma once

#include <exception>

#include "host/driver/chain_counts.hpp"
#include "host/driver/default_sampler.hpp"
#include "host/runtime/chain_store.hpp"
#include "host/runtime/ranks.hpp"
#include "host/samplers/sampler.hpp"

namespace manychain {

// What a command asks for beyond RunOptions.
struct RunRequest {
  std::string command;
  std::vector<std::string> samplers;  // if empty, the default sampler or the model's default comparison
  std::vector<std::uint32_t> strides;
  ChainDemand demand;
  std::optional<DrawOptions> draws{};
  bool may_resume = true;
  bool has_default_stride = false;   // then a checkpoint's stride replaces it
  bool has_default_sampler = false;  // then a checkpoint's sampler replaces it
  bool may_retry = false;            // as in Preparation
};

struct RunConfig {
  const Model& model;
  const RunOptions& options;
  RunRequest request;
  double deadline;                     // in seconds from the start of the run
  std::vector<Quantity> quantities{};  // the requested ones
  std::vector<SamplerPointer> samplers{};
  std::optional<DefaultSampler> default_sampler{};
  std::vector<std::vector<double>> initial_points{};  // from RunOptions::init
  BatchShape shape{};
  Device device{};
  std::vector<std::string> device_warnings{};
  double setup_seconds = 0;            // the part of the configuration that counts against the time limit
  std::exception_ptr setup_timeout{};  // a TimeLimitExceeded from the device's self-test

  bool has_superchains() const { return shape.superchains.count < shape.superchains.chain_count; }
  std::uint32_t get_rank_count() const { return options.ranks != nullptr ? options.ranks->count : 1; }
  bool is_distributed() const { return get_rank_count() > 1 && has_superchains(); }

  // The steps that a sampler takes in each turn of a comparison. If its length is not fixed and some sampler
  // updates many sites in a step, a turn is a sweep.
  std::uint32_t get_steps_per_turn(std::size_t sampler_index) const;

  // The starts at `initial_points`, for a batch from which the reported chains are selected evenly.
  std::vector<Start> make_starts(const Sampler& sampler, const Coordinates& coordinates,
                                 std::uint32_t batch_chain_count) const;

  // Prefixes `message` with the sampler's name if the run has several samplers.
  std::string label_message(std::size_t sampler_index, const std::string& message) const {
    return samplers.size() > 1 ? samplers[sampler_index]->get_spec().text + ": " + message : message;
  }
};

// Validates the options, chooses their defaults, and compiles any user's headers. `saved_default` is the
// default sampler of a checkpoint. Throws InputError.
RunConfig configure_run(const Model& model, const RunOptions& options, RunRequest request,
                        std::optional<DefaultSampler> saved_default = {});

}  // namespace manychain
