// The rate of each kernel on each backend that this machine has, statistics included.
// Benchmarks are named BACKEND/PRECISION/MODEL/SIZE/KERNEL/CHAINS; choose with --benchmark_filter.
#include <benchmark/benchmark.h>

#include <cmath>
#include <iostream>
#include <sstream>

#include "bench/timed_launch.hpp"
#include "host/core/random_source.hpp"
#include "host/io/uai.hpp"
#include "host/models/uai_model.hpp"
#include "host/models/zip.hpp"
#include "host/runtime/discovery.hpp"
#include "manychain/simulate.hpp"

namespace manychain {
namespace {

constexpr double launch_seconds = 0.05;
constexpr int leapfrog_steps = 10;

struct Workload {
  std::string name;
  std::function<ModelPointer()> make_model;
  std::string kernel;
  double items_per_step;  // rows, rows times gradients, cells, or site updates
};

ModelPointer regression(Link link, std::uint32_t rows, std::uint32_t columns) {
  std::stringstream csv;
  simulate_regression(link, {.rows = rows, .columns = columns}, csv);
  return read_regression({csv.str(), "simulated data"}, {.link = link, .prior_sd = 10});
}

// A torus with a random table on each edge.
ModelPointer random_field(std::uint32_t side, std::uint32_t values) {
  RandomSource random(1, 0);
  FactorGraph graph{std::vector(std::size_t{side} * side, values), {}};
  for (std::uint32_t site = 0; site < side * side; ++site) {
    for (const std::uint32_t other :
         {site / side * side + (site + 1) % side, (site + side) % (side * side)}) {
      Factor& edge = graph.factors.emplace_back(Factor{{site, other}, {}});
      while (edge.log_weights.size() < std::size_t{values} * values)
        edge.log_weights.push_back(random.normal() / 2);
    }
  }
  return make_uai_model(graph, {}, "a random field");
}

ModelPointer random_tree(std::uint32_t vertices) {
  std::ostringstream uai;
  simulate_uai({.vertices = vertices}, 2, uai);
  return make_uai_model(parse_uai(uai.str(), "a random tree"), {}, "a random tree");
}

ModelPointer count_table(std::uint32_t rows, std::uint32_t columns) {
  std::ostringstream csv;
  simulate_zip({.rows = rows, .columns = columns}, csv);
  return read_zip({csv.str(), "simulated data"});
}

// Each at its usual size, and at ten times that.
void add_other_models(std::vector<Workload>& all) {
  for (const std::uint32_t times : {1, 10}) {
    const auto normal = [=] { return make_gaussian({3 * times, 0.8}); };
    for (const char* kernel : {"gibbs", "metropolis-within-gibbs", "tempered-gibbs", "barker:step-size=0.5",
                               "randomized-metropolis:step-size=0.5"})
      all.push_back({"gaussian/" + std::to_string(3 * times), normal, kernel, 1});
    all.push_back({"zip/" + std::to_string(70 * times) + "x35", [=] { return count_table(70 * times, 35); },
                   "gibbs", 2450.0 * times});
    all.push_back({"tree/" + std::to_string(100 * times), [=] { return random_tree(100 * times); }, "exact",
                   100.0 * times});
  }
}

std::vector<Workload> workloads() {
  std::vector<Workload> all;
  add_other_models(all);
  const std::string hmc = "hmc:step-size=0.3:leapfrog=" + std::to_string(leapfrog_steps);
  for (const auto& shape :
       {std::pair{50U, 2U}, {532U, 8U}, {777U, 13U}, {1000U, 25U}, {10000U, 64U}, {2000U, 200U}}) {
    for (const Link link : {Link::probit, Link::logit}) {
      const std::string name = (link == Link::probit ? "probit/" : "logit/") + std::to_string(shape.first) +
                               "x" + std::to_string(shape.second);
      const auto make = [=] { return regression(link, shape.first, shape.second); };
      const double rows = shape.first;
      if (link == Link::probit) all.push_back({name, make, "gibbs", rows});
      all.push_back({name, make, "metropolis:step-size=0.3", rows});
      all.push_back({name, make, "randomized-metropolis:step-size=0.3", rows * 2});
      all.push_back({name, make, hmc, rows * leapfrog_steps});
    }
  }
  for (const char* kernel :
       {"gibbs", "metropolised-gibbs", "metropolis", "barker", "unam", "zdnam", "tempered-gibbs"}) {
    all.push_back({"potts/8x8x4", [] { return make_potts({8, 8, 4, 0.85}); }, kernel, 1});
    all.push_back({"potts/64x64x10", [] { return make_potts({64, 64, 10, 0.85}); }, kernel, 1});
    all.push_back({"uai/16x16x2", [] { return random_field(16, 2); }, kernel, 1});
    all.push_back({"uai/8x8x11", [] { return random_field(8, 11); }, kernel, 1});
  }
  return all;
}

void measure(benchmark::State& state, const Workload& workload, const Device& device, Precision precision) {
  const ModelPointer model = workload.make_model();
  const auto chain_count = static_cast<std::uint32_t>(state.range(0));
  const SamplerSpec spec(workload.kernel);
  ChainBatch batch = create_batch(*model, prepare_sampler(*model, spec, device, precision, chain_count),
                                  device, precision, chain_count);
  const std::uint32_t steps = calibrate_step_count(
      batch, make_sampler(*model, spec.text)->get_traits().cost.steps_per_sweep, launch_seconds / 2);
  while (state.KeepRunning()) batch.launch(steps).get();
  const double items =
      static_cast<double>(state.iterations()) * steps * chain_count * workload.items_per_step;
  state.SetItemsProcessed(std::llround(items));
}

std::vector<Device> devices() {
  std::vector<Device> found;
  try {
    found.push_back(open_gpu());
  } catch (const std::runtime_error& error) {
    std::cerr << "No GPU: " << error.what() << '\n';
  }
  for (const std::string& name : list_instruction_sets()) found.push_back(open_cpu(name, {}));
  return found;
}

void register_benchmarks(const Device& device, Precision precision) {
  for (const Workload& workload : workloads()) {
    const std::string name = device.backend + (precision == Precision::mixed ? "/mixed/" : "/double/") +
                             workload.name + "/" + SamplerSpec(workload.kernel).name;
    auto* const added = benchmark::RegisterBenchmark(name.c_str(), measure, workload, device, precision);
    added->UseRealTime()->Unit(benchmark::kMillisecond)->Arg(4096);
    if (device.is_gpu) added->Arg(65536);
  }
}

}  // namespace
}  // namespace manychain

int main(int argc, char** argv) {
  using namespace manychain;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (const Device& device : devices()) {
    for (const Precision precision : {Precision::mixed, Precision::full_double})
      register_benchmarks(device, precision);
  }
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
}
