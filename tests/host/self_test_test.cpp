// The self-test tolerates what rounding can do, and catches faults that it cannot.
#include "host/driver/self_test.hpp"

#include <cmath>

#include "host/driver/settings.hpp"
#include "host/runtime/discovery.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/own_example.hpp"
#include "tests/support/planted.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

using ChainFault = std::function<void(const FaultyModel::Chains&, std::size_t chain)>;

// The message of the self-test on the emulated backend, as card 1. It is empty if the test passes.
std::string get_self_test_failure(const Model& model, const std::string& kernel,
                                  Precision precision = Precision::mixed) {
  Device gpu = open_cpu("baseline", 1);
  gpu.is_gpu = gpu.has_size_classes = true;
  gpu.backend = "emulated";
  gpu.runtime = &get_emulated_runtime();
  gpu.index = 1;
  try {
    run_self_test(model, SamplerSpec(kernel), gpu,
                  {group_chains(5000), make_layout(model.description(), {1, 10}, {}), 0, 0, precision}, {});
  } catch (const GpuError& error) {
    return error.what();
  }
  return "";
}

// `gpu_fault` is applied after each step to the first `chain_count` chains of the GPU.
std::string get_planted_failure(const ModelPointer& inner, const std::string& kernel, std::size_t chain_count,
                                const ChainFault& gpu_fault) {
  FaultyModel model(inner);
  model.after_step = [&](const FaultyModel::Chains& chains) {
    for (std::size_t chain = 0; chain < chain_count && chains.launch.device == 1; ++chain)
      gpu_fault(chains, chain);
  };
  return get_self_test_failure(model, kernel);
}

TEST(SelfTest, ToleratesMinorityOfDivergedChains) {
  const ChainFault shift = [](const FaultyModel::Chains& chains, std::size_t chain) {
    chains.state(chain, 0) += 0.1;
  };
  EXPECT_EQ(get_planted_failure(make_gaussian({3, 0.5}), "hmc", 12, shift), "");
  EXPECT_THAT(get_planted_failure(make_gaussian({3, 0.5}), "hmc", 32, shift), HasSubstr("its states differ"));
}

TEST(SelfTest, CatchesSmallErrorInThinnedSum) {
  const ChainFault inflate = [](const FaultyModel::Chains& chains, std::size_t chain) {
    chains.sum(chain, chains.launch.layout.sum_slot(1, 0)) *= 1.01;
  };
  EXPECT_THAT(get_planted_failure(make_potts({3, 4, 3, 0.5}), "gibbs", 64, inflate),
              HasSubstr("its sums differ"));
}

TEST(SelfTest, CatchesNanOnGpuAndToleratesItOnBothDevices) {
  const ChainFault poison = [](const FaultyModel::Chains& chains, std::size_t chain) {
    chains.state(chain, 0) = NAN;
  };
  EXPECT_THAT(get_planted_failure(make_gaussian({3, 0.5}), "hmc", 64, poison),
              HasSubstr("its states differ"));
  FaultyModel model(make_gaussian({3, 0.5}));
  model.shared_start = Start(3, NAN);
  EXPECT_EQ(get_self_test_failure(model, "hmc"), "");
}

// The two devices differ by rounding, which the planted map amplifies.
TEST(SelfTest, ToleratesIllConditionedModel) {
  FaultyModel model(make_gaussian({3, 0.5}));
  model.after_step = [](const FaultyModel::Chains& chains) {
    for (std::size_t chain = 0; chain < chains.count(); ++chain)
      chains.state(chain, 0) = std::sin(1e6 * (chains.state(chain, 0) + 1e-7 * chains.launch.device));
  };
  EXPECT_EQ(get_self_test_failure(model, "hmc"), "");
}

TEST(SelfTest, CatchesFaultInWeightedKernel) {
  const ChainFault drop_moves = [](const FaultyModel::Chains& chains, std::size_t chain) {
    chains.sum(chain, kernels::SumLayout::moves_slot) = -1;
  };
  const ModelPointer potts = make_potts({20, 20, 3, 0.5});
  EXPECT_EQ(get_planted_failure(potts, "tempered-gibbs", 0, drop_moves), "");
  EXPECT_THAT(get_planted_failure(potts, "tempered-gibbs", 64, drop_moves), HasSubstr("its sums differ"));
}

TEST(SelfTest, PassesForLargerModelsAndEveryScan) {
  for (const char* const scan : {"random", "systematic", "random-order", "checkerboard"})
    EXPECT_EQ(get_self_test_failure(*make_potts({8, 8, 7, 1.2}), std::string("zdnam:scan=") + scan), "");
  for (const ModelPointer& model : {make_gaussian({40, 0.99}), make_random_zip(60, 20, 2).model}) {
    for (const std::string& kernel : list_samplers(*model, open_cpu({}, 1)))
      EXPECT_EQ(get_self_test_failure(*model, kernel), "");
  }
}

TEST(SelfTest, PassesForUserModel) {
  for (const Precision precision : {Precision::mixed, Precision::full_double})
    EXPECT_EQ(get_self_test_failure(*make_every_constraint_model(), "hmc", precision), "");
}

}  // namespace
}  // namespace manychain::test
