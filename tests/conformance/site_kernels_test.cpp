// The discrete models and their samplers.
#include <map>
#include <numeric>
#include <set>

#include "host/models/site_model.hpp"
#include "host/models/uai_model.hpp"
#include "host/runtime/discovery.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/discrete_cases.hpp"

namespace manychain::test {
namespace {

// Covers each size class, each bit width of a site, and both the linear-scan and the gather access to the
// state.
std::vector<Case> make_edge_cases() {
  std::vector<std::uint32_t> mixed(150);
  for (std::size_t site = 0; site < mixed.size(); ++site) mixed[site] = site == 7 ? 17 : 2 + site % 4;
  return {make_potts_case({3, 11, 2, 0.4}),
          make_potts_case({7, 5, 3, -0.5}),
          make_potts_case({2, 3, 300, 4}),
          make_potts_case({19, 17, 5, 1}),
          make_graph_case(make_random_graph(std::vector<std::uint32_t>(37, 2), 200, 0, 1)),
          make_graph_case(make_random_graph({2, 4, 3, 2, 4, 3, 3}, 12, 0.05, 2)),
          make_graph_case(make_random_graph(mixed, 300, 0, 3))};
}

TEST_P(Conformance, TemperedStepMatchesTransitionMatrix) {
  for (const Case& model :
       {make_graph_case(make_random_graph({2, 5, 3}, 6, 0.1, 4)), make_potts_case({2, 3, 3, 0.7})}) {
    const std::vector<Assignment> states = list_states(model.graph);
    const Start origin = model.states(start(*model.model, {"gibbs", 8})).front();
    ChainBatch chains =
        start(*model.model, {"tempered-gibbs:power=0.3", scale_chain_count(32003), {1}, {origin}});
    chains.launch(1);
    const auto from = std::ranges::find(states, model.unpack_values(origin)) - states.begin();
    expect_state_frequencies(model, chains, make_tempered_matrix(model.graph, 0.3).row(from));
  }
}

// The larger models store their rates in trees, and a move updates only the rates of the site and its
// neighbours.
TEST_P(Conformance, TemperedWeightMatchesCurrentState) {
  for (const Case& model : make_edge_cases()) {
    ChainBatch chains = start(*model.model, {"tempered-gibbs", 3});
    chains.launch(100);
    for (const Start& state : get_states(chains, chains.get_state_slot_count())) {
      const Eigen::VectorXd rates = compute_tempered_rates(model.graph, model.unpack_values(state), 0.5);
      EXPECT_NEAR(state.back(), 1 / rates.mean(), 2e-7 + (20 + model.layout.max_cardinality) * epsilon());
    }
  }
}

// One site has so strong a factor that, at its improbable value, it has nearly all of the total rate.
TEST_P(Conformance, TemperedGibbsSelectsDominantRateInLargeModel) {
  for (const std::uint32_t pinned : {0, 333, 1000}) {
    const Case model = make_graph_case({std::vector<std::uint32_t>(1001, 2), {{{pinned}, {-500, 0}}}});
    ChainBatch chains =
        start(*model.model, {"tempered-gibbs", 5, {1}, {Start(model.layout.get_word_count() + 2)}});
    chains.launch(1);
    for (const Start& state : model.states(chains)) EXPECT_EQ(model.unpack_values(state)[pinned], 1);
  }
}

TEST_P(Conformance, SiteUpdateMatchesTransitionMatrix) {
  for (const Case& model :
       {make_graph_case(make_random_graph({2, 5, 3}, 6, 0.1, 4)),
        make_graph_case(make_random_graph({4, 3, 2}, 5, 0, 5)), make_potts_case({2, 3, 3, 0.7})}) {
    const std::vector<Assignment> states = list_states(model.graph);
    const Start origin = model.states(start(*model.model, {"gibbs", 8})).front();
    const auto from = std::ranges::find(states, model.unpack_values(origin)) - states.begin();
    for (const std::string& sampler : site_sampler_names) {
      const std::uint32_t count = scale_chain_count(32003);
      ChainBatch chains = start(*model.model, {sampler, count, {1}, {origin}});
      chains.launch(1);
      SCOPED_TRACE(sampler);
      const Eigen::VectorXd row = make_transition_matrix(model.graph, sampler).row(from);
      expect_state_frequencies(model, chains, row);
    }
  }
}

// On both sides of the strongest coupling whose weights come from a table.
TEST_P(Conformance, GibbsMatchesTransitionMatrixAtStrongCouplings) {
  for (const double coupling : {-40.0, -10.0, 10.0, 10.5}) {
    const Case model = make_potts_case({2, 2, 3, coupling});
    const Assignment origin{0, 1, 2, 1};
    const std::vector<Assignment> states = list_states(model.graph);
    const auto from = std::ranges::find(states, origin) - states.begin();
    ChainBatch chains =
        start(*model.model, {"gibbs",
                             scale_chain_count(32003),
                             {1},
                             {dynamic_cast<const SiteModel&>(*model.model).encode_start(origin)}});
    chains.launch(1);
    expect_state_frequencies(model, chains, make_transition_matrix(model.graph, "gibbs").row(from));
  }
}

// Under a fixed order, SIMD lanes use vector loads, and the GPU's code path does not.
TEST_P(Conformance, SiteChainsMatchBaseline) {
  std::vector<std::string> samplers = site_sampler_names;
  samplers.insert(samplers.end(), {"gibbs:scan=systematic", "barker:scan=checkerboard"});
  for (const Case& model : make_edge_cases()) {
    for (const std::string& sampler : samplers) {
      if (sampler.ends_with("nam") && model.layout.max_cardinality > 100)
        continue;  // their sort is quadratic
      ChainBatch expected =
          start_chains(*model.model, {sampler, 35}, open_cpu("baseline", 1), GetParam().precision);
      ChainBatch actual = start(*model.model, {sampler, 35});
      expected.launch(37);
      actual.launch(37);
      ASSERT_TRUE(get_states(actual, model.layout.get_word_count()) ==
                  get_states(expected, model.layout.get_word_count()))
          << sampler;
    }
  }
}

// A GPU updates a colour class in parallel and sums in integers, unless the model is large.
TEST_P(Conformance, SiteSumsEqualBaseline) {
  const Case grid = make_graph_case(make_potts_graph({9, 12, 3, 0.4}));
  for (const Case& model :
       {make_potts_case({9, 13, 4, 0.6}), make_potts_case({8, 8, 2, 0.3}), make_potts_case({70, 90, 2, 0.3}),
        make_potts_case({6, 12, 7, 0.5}), grid, make_graph_case(make_potts_graph({12, 8, 2, 0.4}))}) {
    for (const char* sampler : {"gibbs:scan=checkerboard", "barker:scan=checkerboard", "gibbs"}) {
      for (const std::vector<std::uint32_t>& strides : {std::vector{1U}, {1U, 3U, 50U}}) {
        SCOPED_TRACE(std::string(sampler) + " on " + std::to_string(model.layout.site_count) + " sites");
        const ChainRequest request{sampler, 5, strides};
        ChainBatch expected =
            start_chains(*model.model, request, open_cpu("baseline", 1), GetParam().precision);
        ChainBatch actual = start(*model.model, request);
        expected.launch(301);
        for (const std::uint32_t step_count : {1, 173, 127}) actual.launch(step_count);
        ASSERT_EQ(model.states(actual), model.states(expected));
        const ChainStatistics expected_sums = expected.reduce();
        const ChainStatistics actual_sums = actual.reduce();
        for (std::size_t i = 0; i < expected_sums.moments.size(); ++i)
          ASSERT_EQ(actual_sums.moments[i].mean, expected_sums.moments[i].mean) << i;
      }
    }
  }
}

// Metropolis always flips a binary site with a uniform conditional, so each step shows which site the scan
// selected.
TEST_P(Conformance, EachScanVisitsEverySiteOncePerSweep) {
  constexpr std::uint32_t site_count = 41;
  FactorGraph path{std::vector<std::uint32_t>(site_count, 2), {}};
  for (std::uint32_t site = 1; site < site_count; ++site)
    path.factors.push_back({{site - 1, site}, {0, 0, 0, 0}});
  const Case model = make_graph_case(path);
  Assignment index_order(site_count);
  std::ranges::iota(index_order, 0);
  Assignment evens_first = index_order;
  std::stable_partition(evens_first.begin(), evens_first.end(),
                        [](std::uint32_t site) { return site % 2 == 0; });

  for (const std::string scan : {"systematic", "checkerboard", "random-order"}) {
    ChainBatch chains = start(*model.model, {"metropolis:scan=" + scan, 3});
    std::vector<Assignment> sweeps(6);  // two of each chain
    for (std::uint32_t step = 0; step < 2 * site_count; ++step) {
      const std::vector<Start> before = model.states(chains);
      chains.launch(1);
      for (std::size_t chain = 0; chain < 3; ++chain) {
        const Assignment old_values = model.unpack_values(before[chain]);
        const Assignment new_values = model.unpack_values(model.states(chains)[chain]);
        const auto changed = std::ranges::mismatch(old_values, new_values).in1;
        sweeps[2 * chain + step / site_count].push_back(changed - old_values.begin());
      }
    }
    for (const Assignment& sweep : sweeps)
      EXPECT_TRUE(std::ranges::is_permutation(sweep, index_order)) << scan;
    const std::set<Assignment> orders(sweeps.begin(), sweeps.end());
    EXPECT_EQ(orders.size(), scan == "random-order" ? 6 : 1);
    EXPECT_EQ(orders.contains(index_order), scan == "systematic");
    EXPECT_EQ(orders.contains(evens_first), scan == "checkerboard");
  }
}

TEST_P(Conformance, TrackedQuantitiesMatchState) {
  for (const Case& model : make_edge_cases()) {
    for (const char* sampler : {"metropolised-gibbs", "barker", "tempered-gibbs"}) {
      ChainBatch chains = start(*model.model, {sampler, 9});
      chains.launch(150);
      const std::vector<Quantity>& quantities = model.model->description().quantities;
      for (const Start& state : model.states(chains)) {
        const Assignment values = model.unpack_values(state);
        const auto tracked = [&](int i) {
          return quantities[i].offset + state[model.layout.get_word_count() + i];
        };
        if (model.layout.extra_word_count == 0) {
          EXPECT_EQ(tracked(0), std::accumulate(values.begin(), values.end(), 0.0));
          EXPECT_NEAR(tracked(1), model.graph.log_density(values), 1e-11 + 100 * epsilon());
          continue;
        }
        std::vector<double> counts(model.layout.max_cardinality);
        for (const std::uint32_t value : values) ++counts[value];
        EXPECT_EQ(tracked(0),
                  std::round(model.graph.log_density(values) / model.graph.factors[0].log_weights[0]));
        EXPECT_EQ(tracked(1), counts[0]);
        EXPECT_EQ(tracked(2), std::inner_product(counts.begin(), counts.end(), counts.begin(), 0.0));
      }
    }
  }
}

void expect_sums_of_kept_steps(const Case& model, const ChainRequest& request, ChainBatch stepped,
                               ChainBatch single_launch) {
  std::vector<std::vector<Start>> path;
  for (int step = 0; step < 10; ++step) {
    stepped.launch(1);
    path.push_back(model.states(stepped));
  }
  single_launch.launch(10);
  const ChainStatistics sums = single_launch.reduce();

  for (std::uint32_t stride = 0; stride < request.strides.size(); ++stride) {
    for (std::uint32_t chain = 0; chain < request.chains; ++chain) {
      double squares = 0;
      std::vector<double> totals(sums.get_tracked_count());
      for (std::uint32_t step = request.strides[stride]; step <= 10; step += request.strides[stride]) {
        const Start& state = path[step - 1][chain];
        const Assignment values = model.unpack_values(state);
        totals[0] += state[1];
        totals[1] += state[2];
        squares += state[1] * state[1];
        totals[2] += values[0];
        for (const std::uint32_t indicator : {1 + values[1], 4 + values[2]}) ++totals[2 + indicator];
      }
      EXPECT_EQ(sums.get_moments(sums.square_slot(stride, 0))[chain].mean, squares);
      for (std::uint32_t i = 0; i < sums.get_tracked_count(); ++i)
        EXPECT_EQ(sums.get_moments(sums.sum_slot(stride, i))[chain].mean, totals[i]);
    }
  }
}

TEST_P(Conformance, EachStrideSumsOnlyItsKeptSteps) {
  const Case model = make_graph_case(make_random_graph({2, 3, 9}, 4, 0, 6));
  for (const char* sampler : {"gibbs", "gibbs:scan=systematic"}) {
    const ChainRequest request{sampler, 5, {1, 3, 4, 10}};
    expect_sums_of_kept_steps(model, request, start(*model.model, request), start(*model.model, request));
  }
}

}  // namespace
}  // namespace manychain::test
