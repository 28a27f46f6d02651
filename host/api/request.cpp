#include "host/api/request.hpp"

#include <sstream>

namespace manychain::api {

std::span<const CommandInfo> get_commands() {
  static const std::vector<std::string> sampled{"probit",  "logit", "uai",      "potts",
                                                "network", "zip",   "gaussian", user_model_name};
  static const std::vector<CommandInfo> commands{
      {Command::sample, "sample", "Summarise a posterior", sampled},
      {Command::compare, "compare", "Compare the variances that kernels and thinning give", sampled},
      {Command::exact,
       "exact",
       "Give the marginals, mode and log partition function of a discrete model",
       {"network", "uai", "potts"}},
      {Command::optimize, "optimize", "Find a posterior mode", {"probit", "logit", "missing-covariates"}},
      {Command::evaluate,
       "evaluate",
       "Give the log density and its gradient at given points",
       {"probit", "logit", "gaussian", user_model_name}},
      {Command::simulate,
       "simulate",
       "Write synthetic data as a model's input",
       {"probit", "logit", "uai", "network", "zip", "missing-covariates"}},
      {Command::claims, "claims", "Measure the theorems behind the tables"},
      {Command::demo, "demo", "Print a Peskun table and a thinning table"},
      {Command::devices, "devices", "List the GPUs and instruction sets"}};
  return commands;
}

ModelPointer load_model(Request& request) {
  request.model.user.instruction_set = request.get_run_options().instruction_set;
  request.model.user.threads = request.model.regression.threads =
      request.command == Command::optimize ? request.optimize.threads : request.get_run_options().threads;
  return load_model(request.model);
}

std::vector<std::pair<std::string, Request>> make_demo_requests(const Request& demo) {
  Request peskun = demo;
  peskun.command = Command::compare;
  Request thinning = peskun;

  peskun.model = {.name = "potts", .input = "2x3", .cardinality = 3, .network = {.coupling = 0.5}};
  peskun.compare.quantities = {"equal-neighbours", "count-of-1s"};

  std::ostringstream data;
  simulate_regression(Link::probit, {.coefficients = {0.5, 1}}, data);
  thinning.model = {.name = "probit", .input = Source(data.str(), "simulated data")};
  thinning.compare.kernels = {"gibbs", "hmc"};
  thinning.compare.thin = {1, 2, 10};
  thinning.compare.quantities = {"x1"};
  return {
      {"Peskun ordering: a kernel that moves more often in every way never has the larger variance.", peskun},
      {"Thinning: at equal steps, keeping fewer draws never lowers the variance.", thinning}};
}

}  // namespace manychain::api
