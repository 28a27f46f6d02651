// A command with its model, options and output files, as the programs and Python fill it in.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "host/api/model_request.hpp"

namespace manychain::api {

enum class Command { sample, compare, exact, optimize, evaluate, simulate, claims, demo, devices };

struct CommandInfo {
  Command command;
  const char* name;
  const char* help;
  std::vector<std::string> models{};  // names of the supported ModelKinds; empty if it takes no model
};

// In the order of the enumerators.
std::span<const CommandInfo> get_commands();

struct Request {
  Command command{};
  ModelRequest model;
  SampleOptions sample;
  CompareOptions compare;  // claims and demo use its DeviceOptions
  ExactOptions exact;
  OptimizeOptions optimize;
  std::optional<std::uint64_t> simulation_seed;
  std::optional<Source> init;
  std::optional<Source> points;  // for evaluate: JSON, or a name that lists the numbers of one point

  std::optional<std::string> report_path;
  std::optional<std::string> draws_path;
  std::optional<std::string> truth_path;
  bool keeps_draws = false;  // even without `draws_path`
  std::optional<std::uint32_t> draws_chain_count;
  bool weighted_draws = false;

  // Returns the command line or call that reproduces the run with `seed`, for the report.
  std::function<std::string(std::uint64_t seed)> format_invocation;

  RunOptions& get_run_options() {
    return command == Command::sample ? static_cast<RunOptions&>(sample) : compare;
  }

  // Every input, including those that were not given.
  std::vector<std::optional<Source>*> get_sources() {
    return {&model.input, &model.evidence, &model.inspections, &model.regression.prior_covariance,
            &init,        &points};
  }
};

// Uses the run's thread count and instruction set, and moves the data out of `request`. Throws InputError.
ModelPointer load_model(Request& request);

// The comparisons of the demo command, each with its heading.
std::vector<std::pair<std::string, Request>> make_demo_requests(const Request& demo);

}  // namespace manychain::api
