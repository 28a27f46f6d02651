// Results depend only on the seed, and the reduction across chains is correct.
#include <cmath>
#include <cstring>

#include "host/models/uai_model.hpp"
#include "host/runtime/discovery.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

bool is_bit_identical(const ChainStatistics& a, const ChainStatistics& b) {
  return a.moments.size() == b.moments.size() &&
         std::memcmp(a.moments.data(), b.moments.data(), a.moments.size() * sizeof(kernels::Moments)) == 0;
}

TEST_P(Conformance, ResultsAreIndependentOfLaunchLengthThreadsAndWaves) {
  const ModelPointer probit = make_random_regression(Link::probit, 41, 6).model();
  const ModelPointer normal = make_gaussian({5, 0.6});
  const ModelPointer graph = make_uai_model(make_random_graph({3, 2, 5, 4}, 7, 0, 1), {}, "graph");
  const std::vector<std::pair<ModelPointer, std::string>> cases{
      {probit, "gibbs"},
      {probit, "metropolis:step-size=0.5"},
      {probit, "hmc:step-size=0.5:leapfrog=2"},
      {make_potts({4, 5, 3, 0.6}), "gibbs"},
      {graph, "metropolised-gibbs"},
      {graph, "zdnam:scan=random-order"},
      {graph, "unam:scan=checkerboard"},
      {graph, "metropolis"},
      {graph, "tempered-gibbs"},
      {make_uai_model(make_random_forest({3, 2, 5, 4, 2}, 0, 1), {}, "forest"), "exact"},
      {probit, "randomized-metropolis:step-size=0.7"},
      {normal, "gibbs:scan=systematic"},
      {normal, "metropolis-within-gibbs"},
      {normal, "tempered-gibbs"},
      {make_random_zip(35, 6, 1).model, "gibbs"}};
  Device one_thread = device();
  one_thread.workers = open_cpu({}, 1).workers;
  one_thread.memory_bytes = 1;  // one group in each wave
  for (const auto& [model, sampler] : cases) {
    const ChainRequest request{sampler, 37, {1, 2, 7}};
    ChainBatch single_launch = start(*model, request);
    ChainBatch split_launches = start_chains(*model, request, one_thread, GetParam().precision);
    single_launch.launch(21);
    for (const std::uint32_t step_count : {1, 0, 2, 17, 1}) split_launches.launch(step_count);
    EXPECT_TRUE(is_bit_identical(single_launch.reduce(), split_launches.reduce())) << sampler;
  }
}

TEST_P(Conformance, PartitionedRowsAreIndependentOfThreadCount) {
  const ModelPointer model = make_random_regression(Link::probit, 16411, 3).model();
  Device one_thread = device();
  one_thread.workers = open_cpu({}, 1).workers;
  for (const std::string sampler : {"gibbs", "hmc:step-size=0.5:leapfrog=2"}) {
    for (const std::uint32_t chain_count : {2, 7}) {
      ChainBatch multithreaded = start(*model, {sampler, chain_count});
      ChainBatch single_threaded =
          start_chains(*model, {sampler, chain_count}, one_thread, GetParam().precision);
      multithreaded.launch(2);
      for (int step = 0; step < 2; ++step) single_threaded.launch(1);
      EXPECT_TRUE(is_bit_identical(multithreaded.reduce(), single_threaded.reduce()))
          << sampler << ", " << chain_count << " chains";
    }
  }
}

// The large model's workspace does not fit in shared memory, and its blocks process several groups each.
TEST_P(Conformance, ChainIsIndependentOfChainCount) {
  const std::uint32_t chain_count = GetParam().warp_count == 16 ? 9000 : 1100;  // an H100 runs 8,448 at once
  for (const PottsOptions& options : {PottsOptions{4, 4, 4, 0.5}, PottsOptions{100, 100, 17, 0.5}}) {
    const ModelPointer model = make_potts(options);
    const Start origin = get_states(start(*model, {"metropolis", 8}), options.rows == 4 ? 8 : 2520).front();
    ChainBatch few = start(*model, {"metropolis", 8, {1}, {origin}});
    ChainBatch many = start(*model, {"metropolis", chain_count, {1}, {origin}});
    few.launch(9);
    many.launch(9);
    const auto slot_count = static_cast<std::uint32_t>(origin.size());
    const std::vector<Start> states = get_states(many, slot_count);
    EXPECT_EQ(get_states(few, slot_count)[7], states[7]);
    EXPECT_NE(states.back(), origin);
    EXPECT_NE(states.back(), states[7]);
  }
}

TEST_P(Conformance, ReductionEqualsDirectSums) {
  ChainBatch chains = start(*make_potts({2, 2, 3, 0.3}), {"gibbs", 531});
  chains.launch(1);
  const std::vector<Start> states = get_states(chains, 7);
  const ChainStatistics statistics = chains.reduce();
  Values equal_neighbours(states.size());
  for (std::size_t chain = 0; chain < states.size(); ++chain) equal_neighbours[chain] = states[chain][4];
  const double mean = equal_neighbours.sum() / 531;
  const Values squares = std::pow(equal_neighbours - mean, 2.0);

  const Dispersion spread = statistics.compute_dispersion(statistics.sum_slot(0, 0), 1);
  EXPECT_NEAR(spread.mean, mean, 1e-12);
  EXPECT_NEAR(spread.between + spread.within, squares.sum(), 1e-9);
  EXPECT_NEAR(spread.fourth_powers, (squares * squares).sum(), 1e-8);
  double zeros = 0;
  for (const kernels::Moments& moments : statistics.get_moments(statistics.sum_slot(0, 0)))
    zeros += moments.zeros;
  EXPECT_EQ(zeros, std::count(begin(equal_neighbours), end(equal_neighbours), 0.0));
}

}  // namespace
}  // namespace manychain::test
