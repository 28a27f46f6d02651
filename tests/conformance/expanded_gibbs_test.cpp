// Parameter-expanded Gibbs sampling of a probit regression.
#include "host/diagnostics/summary.hpp"
#include "host/runtime/discovery.hpp"
#include "tests/support/sampler_checks.hpp"

namespace manychain::test {
namespace {

const std::string expanded_gibbs = "gibbs:expansion=on";

TEST_P(Conformance, ExpandedGibbsIsRepeatable) {
  expect_repeatable(*make_random_regression(Link::probit, 19, 6).model(), expanded_gibbs, device(),
                    GetParam().precision);
}

// In each size class, with spare rows in the last tile and spare tiles in the last panel.
TEST_P(Conformance, ExpandedGibbsMatchesBaseline) {
  for (const auto& [row_count, column_count] : {std::pair{9, 2}, {45, 17}, {70, 57}, {90, 67}, {4201, 3}}) {
    expect_baseline_path(*make_random_regression(Link::probit, row_count, column_count).model(),
                         {expanded_gibbs, 19}, device(), GetParam().precision);
  }
}

// With so few rows, an error of one in their count or a spare row's residual changes the scale by several
// percent. One row has the shape 1/2.
TEST_P(Conformance, ExpandedGibbsFindsThePosterior) {
  for (const int row_count : {1, 10}) {
    SCOPED_TRACE(row_count);
    RegressionExample example = make_random_regression(Link::probit, 10, 2);
    example.design.conservativeResize(row_count, 2);
    example.signs.conservativeResize(row_count);
    const ModelPointer model = example.model();
    ChainBatch chains = start(*model, {expanded_gibbs, choose_chain_count(device())});
    expect_quadrature_moments(example, *model, run_window(chains, 150, 20));
  }
}

// A CPU folds two chains into its idle lanes, and the last folded tile has three spare rows. Under complete
// separation and a wide prior, only the scale move changes the slope much, and any error in it accumulates.
TEST(ExpandedGibbs, FoldedChainsFindThePosterior) {
  constexpr int row_count = 141;
  RegressionExample example{Link::probit, 3, Eigen::MatrixXd::Ones(row_count, 2), Eigen::VectorXd(row_count)};
  for (int row = 0; row < row_count; ++row) {
    example.signs[row] = row % 2 == 0 ? 1 : -1;
    example.design(row, 1) = example.signs[row] * (2 + row % 3);
  }
  const ModelPointer model = example.model();
  const Quantity slope = get_tracked_quantities(*model)[1];
  const Posterior expected = compute_by_quadrature(example);
  constexpr std::uint32_t step_count = 50'000;
  constexpr double max_autocorrelation_time = 200;
  for (const Precision precision : {Precision::mixed, Precision::full_double}) {
    ChainBatch chains = start_chains(*model, {expanded_gibbs, 2}, open_cpu({}, 1), precision);
    EXPECT_NEAR(slope.at(summarise(run_window(chains, 1000, step_count), 1).mean), expected.mean[1],
                4.5 * expected.sd[1] * std::sqrt(max_autocorrelation_time / (2 * step_count)));
  }
}

}  // namespace
}  // namespace manychain::test
