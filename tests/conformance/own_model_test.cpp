// A user's model on every backend.
#include "host/runtime/discovery.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/own_example.hpp"

namespace manychain::test {
namespace {

// With 10 coordinates there are two gradient passes, which the warps divide.
TEST_P(Conformance, UserModelMatchesBaselineWithEitherGradient) {
  const ChainRequest request{"hmc:step-size=0.3:leapfrog=3", 19};
  for (const bool uses_hand_gradient : {false, true}) {
    const ModelPointer model = make_every_constraint_model(valid_json_data, uses_hand_gradient);
    ChainBatch expected = start_chains(*model, request, open_cpu("baseline", 1), GetParam().precision);
    expected.launch(2);
    const ChainTable expected_states = expected.read_states(expected.get_first_measured_slot());
    ChainBatch actual = start(*model, request);
    actual.launch(2);
    const ChainTable actual_states = actual.read_states(actual.get_first_measured_slot());
    for (std::size_t slot = 0; slot < expected_states.get_slot_count(); ++slot) {
      for (std::size_t chain = 0; chain < expected_states.get_chain_count(); ++chain)
        ASSERT_NEAR(actual_states(chain, slot), expected_states(chain, slot),
                    1e4 * epsilon() * (1 + std::abs(expected_states(chain, slot))));
    }
  }
}

}  // namespace
}  // namespace manychain::test
