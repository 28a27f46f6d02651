#include "tests/support/backends.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "host/driver/settings.hpp"
#include "host/models/continuous_model.hpp"
#include "host/runtime/discovery.hpp"
#include "manychain/manychain.hpp"

namespace manychain::test {

void PrintTo(const Backend& backend, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << backend.name << (backend.warp_count > 0 ? "_warps" + std::to_string(backend.warp_count) : "")
       << (backend.precision == Precision::mixed ? "_mixed" : "_double");
}

std::vector<Backend> backends() {
  const bool with_gpu = std::getenv("MANYCHAIN_REQUIRE_GPU") != nullptr || list_devices().front().usable;
  std::vector<Backend> all;
  for (const Precision precision : {Precision::mixed, Precision::full_double}) {
    for (const std::string& name : list_instruction_sets()) all.push_back({name, 0, precision});
    for (const std::uint32_t warp_count : {1, 3, 4}) {
      if (precision == Precision::mixed || warp_count == 3)
        all.push_back({"emulated", warp_count, precision});
    }
    for (const std::uint32_t warp_count : {0, 1, 3, 16}) {
      if (with_gpu) all.push_back({"cuda", warp_count, precision});
    }
  }
  return all;
}

INSTANTIATE_TEST_SUITE_P(On, Conformance, testing::ValuesIn(backends()), testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Conformance);

ChainBatch start_chains(const Model& model, const ChainRequest& request, const Device& device,
                        Precision precision) {
  const std::uint64_t seed = request.seed;
  Monitor monitor;
  const PreparedSampler prepared =
      make_sampler(model, request.kernel,
                   open_cpu(device.backend == "baseline" ? std::optional(device.backend) : std::nullopt, 1))
          ->prepare({device, precision, seed, 0, 8, monitor, infinity});
  const BatchShape shape{group_chains(request.chains), make_layout(model.description(), request.strides, {}),
                         seed, 0, precision};
  return {device, prepared.sampler, shape, request.starts.empty() ? prepared.starts : request.starts};
}

std::vector<Quantity> get_tracked_quantities(const Model& model) {
  std::vector<Quantity> quantities = model.description().quantities;
  if (const auto* continuous = dynamic_cast<const ContinuousModel*>(&model))
    apply_coordinates(continuous->get_approximation()->reported, quantities);
  return quantities;
}

std::vector<Start> get_states(const ChainBatch& chains, std::uint32_t slots) {
  const ChainTable table = chains.read_states();
  std::vector<Start> states(table.get_chain_count(), Start(slots));
  for (std::size_t chain = 0; chain < states.size(); ++chain) {
    for (std::size_t slot = 0; slot < slots; ++slot) states[chain][slot] = table(chain, slot);
  }
  return states;
}

Device Conformance::device() {
  const Backend& backend = GetParam();
  Device device = backend.name == "cuda"
                      ? open_gpu()
                      : open_cpu(backend.name == "emulated" ? "baseline" : backend.name, 2);
  if (backend.name == "emulated") {
    device.backend = backend.name;
    device.has_size_classes = true;
    device.runtime = &get_emulated_runtime();
  }
  device.warp_count = backend.warp_count;
  return device;
}

double Conformance::epsilon() {
  return is_double_precision() ? std::numeric_limits<double>::epsilon()
                               : std::numeric_limits<float>::epsilon();
}

std::uint32_t Conformance::scale_chain_count(std::uint32_t chains) {
  return GetParam().name == "emulated" && GetParam().warp_count > 1 ? chains / 16 : chains;
}

std::vector<Start> Conformance::probe(kernels::ProbeFunction function, const std::vector<Start>& arguments,
                                      std::uint64_t seed) {
  const Device where = device();
  const kernels::Module module = where.load_module("probe");
  const DeviceSampler sampler{module.samplers,
                              module.group_width,
                              {std::make_shared<kernels::ProbeData>(kernels::ProbeData{function}), {}},
                              {}};
  const auto chains = static_cast<std::uint32_t>(arguments.size());
  ChainBatch batch(where, sampler, {{chains, 1}, {}, seed, 3, GetParam().precision}, arguments);
  batch.launch(1);
  return get_states(batch, kernels::ProbeData::slots);
}

}  // namespace manychain::test
