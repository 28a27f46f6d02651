// The self-test passes on every correct backend.
#include "host/driver/self_test.hpp"

#include "host/driver/settings.hpp"
#include "host/runtime/discovery.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

TEST_P(Conformance, SelfTestPassesForEveryBuiltInSampler) {
  const ModelPointer tree = read_uai({"MARKOV 3 2 3 2 2 2 0 1 2 1 2 6 1 2 3 4 5 0 6 3 1 1 2 2 1", "tree"});
  const std::vector<ModelPointer> models{make_random_regression(Link::probit, 23, 3).model(),
                                         make_random_regression(Link::logit, 23, 6).model(),
                                         make_potts({3, 4, 4, 0.85}),
                                         tree,
                                         make_gaussian({5, 0.9}),
                                         make_random_zip(4, 3, 1).model};
  for (const ModelPointer& model : models) {
    const BatchShape shape{group_chains(135'168), make_layout(model->description(), {1, 10}, {}), 0, 0,
                           GetParam().precision};
    for (const std::string& sampler : list_samplers(*model, open_cpu({}, 1))) {
      if (model == tree && sampler.ends_with("swendsen-wang")) continue;  // its tables are not couplings
      EXPECT_NO_THROW(run_self_test(*model, SamplerSpec(sampler), device(), shape, {}))
          << model->description().name << ' ' << sampler;
    }
  }
}

}  // namespace
}  // namespace manychain::test
