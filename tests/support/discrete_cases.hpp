// A discrete model beside its factor graph, and a test of its chains' states against enumeration.
#pragma once

#include "host/models/site_model.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {

struct Case {
  FactorGraph graph;
  ModelPointer model;
  kernels::SiteData layout;

  Assignment unpack_values(const Start& state) const {
    Assignment values(layout.site_count);
    for (std::uint32_t site = 0; site < layout.site_count; ++site) {
      values[site] =
          to_word(state[layout.get_word_index(site)]) >> layout.get_bit_shift(site) & layout.value_mask();
    }
    return values;
  }

  std::vector<Start> states(const ChainBatch& chains) const {
    return get_states(chains, layout.get_word_count() + model->description().measured_count);
  }
};

Case make_graph_case(const FactorGraph& graph);
Case make_potts_case(const PottsOptions& options);

// `expected_probabilities` is in the order of list_states.
void expect_state_frequencies(const Case& model, const ChainBatch& chains,
                              const Eigen::VectorXd& expected_probabilities);

// Pairwise tables that depend on whether the values are equal, with random fields. With 2 values, half of the
// couplings are negative.
FactorGraph make_coupled_graph(std::uint32_t site_count, std::uint32_t cardinality, std::uint64_t seed);

}  // namespace manychain::test
