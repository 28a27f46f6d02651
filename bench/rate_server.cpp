// Measures sampling rates on request, so that many measurements share one start of CUDA.
// Usage: rate-server cpu|gpu
// A request is a line of standard input: MODEL "INPUT" KERNEL CHAIN_COUNT MIN_LAUNCH_SECONDS WARP_COUNT...
// The response is a JSON array of chain steps per second, one for each WARP_COUNT (0 is automatic).
#include <algorithm>
#include <array>
#include <format>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>

#include "bench/timed_launch.hpp"
#include "host/runtime/discovery.hpp"
#include "manychain/models.hpp"

namespace manychain {
namespace {

// For potts, input is "ROWS COLUMNS VALUES COUPLING"; otherwise it is a path.
ModelPointer load_model(const std::string& name, const std::string& input) {
  if (name == "uai") return read_uai(input);
  if (name == "probit" || name == "logit")
    return read_regression(input, {.link = name == "probit" ? Link::probit : Link::logit, .prior_sd = 10});
  PottsOptions options;
  std::istringstream fields(input);
  if (name != "potts" || !(fields >> options.rows >> options.columns >> options.values >> options.coupling))
    throw std::runtime_error(std::format("cannot load model '{}' from input '{}'", name, input));
  return make_potts(options);
}

double measure_step_rate(ChainBatch& batch, std::uint32_t sweep_step_count, double min_seconds) {
  const std::uint32_t step_count = calibrate_step_count(batch, sweep_step_count, min_seconds);
  std::array<double, 3> seconds{};
  for (double& duration : seconds) duration = time_launch(batch, step_count);
  std::ranges::sort(seconds);
  return step_count / seconds[1];
}

void serve_requests(const Device& device) {
  std::map<std::pair<std::string, std::string>, ModelPointer> models;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    std::string name;
    std::string input;
    std::string kernel;
    std::uint32_t chain_count = 0;
    double min_seconds = 0;
    if (!(fields >> name >> std::quoted(input) >> kernel >> chain_count >> min_seconds) || chain_count == 0)
      throw std::runtime_error(std::format("malformed request '{}'", line));
    ModelPointer& model = models[{name, input}];
    if (!model) model = load_model(name, input);
    const SamplerSpec spec(kernel);
    const PreparedSampler prepared = prepare_sampler(*model, spec, device, Precision::mixed, chain_count);
    std::vector<double> rates;
    for (Device shaped = device; fields >> shaped.warp_count;) {
      ChainBatch batch = create_batch(*model, prepared, shaped, Precision::mixed, chain_count);
      rates.push_back(chain_count *
                      measure_step_rate(batch,
                                        make_sampler(*model, spec.text)->get_traits().cost.steps_per_sweep,
                                        min_seconds));
    }
    std::cout << std::format("{}", rates) << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace manychain

int main(int argc, char** argv) try {
  const std::string_view device = argc == 2 ? argv[1] : "";
  if (device != "cpu" && device != "gpu") throw std::runtime_error("usage: rate-server cpu|gpu");
  manychain::serve_requests(device == "gpu" ? manychain::open_gpu() : manychain::open_cpu({}, {}));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
