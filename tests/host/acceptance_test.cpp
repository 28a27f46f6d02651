// The general symmetric acceptance rule.
#include "kernels/samplers/acceptance.hpp"

#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

// Between Metropolis's and Barker's: Hastings (1970), with gamma = 2.
struct HastingsFactor {
  static double compute_fraction(double balance) { return (1 + balance * balance / 2) / (1 + balance); }
};

struct Problem {
  std::vector<double> target;
  StateMatrix proposal;

  explicit Problem(std::uint64_t seed) {
    RandomSource random(seed, 0);
    for (int x = 0; x < 5; ++x) {
      target.push_back(std::exp(2 * random.normal()));
      const Eigen::VectorXd row = Eigen::VectorXd::NullaryExpr(5, [&] { return random.uniform(); });
      const Eigen::VectorXd probabilities = row / row.sum();
      proposal.emplace_back(probabilities.begin(), probabilities.end());
    }
  }

  double get_proposal_flow(std::size_t x, std::size_t y) const { return target[x] * proposal[x][y]; }
};

template <class Rule, class G>
void expect_rule(G g) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Problem problem(seed);
    const StateMatrix kernel =
        kernel_with_flow(problem.target, problem.proposal, [&](std::size_t x, std::size_t y) {
          return g(problem.get_proposal_flow(x, y), problem.get_proposal_flow(y, x));
        });
    for (std::size_t y = 1; y < 5; ++y) {
      const double log_ratio = std::log(problem.get_proposal_flow(y, 0) / problem.get_proposal_flow(0, y));
      EXPECT_NEAR(kernel[0][y], problem.proposal[0][y] * Rule::probability(log_ratio), 1e-14);
    }
    for (std::size_t y = 0; y < 5; ++y) {
      double inflow = 0;
      for (std::size_t x = 0; x < 5; ++x) inflow += problem.target[x] * kernel[x][y];
      EXPECT_NEAR(inflow / problem.target[y], 1, 1e-13);
    }
  }
}

TEST(Acceptance, MatchesFlowKernelAndPreservesTarget) {
  expect_rule<kernels::Metropolis>([](double a, double b) { return std::min(a, b); });
  expect_rule<kernels::Barker>([](double a, double b) { return a * b / (a + b); });
  expect_rule<kernels::SymmetricRule<HastingsFactor>>(
      [](double a, double b) { return a * b / (a + b) * (1 + std::pow(std::min(a / b, b / a), 2) / 2); });
}

TEST(Acceptance, RejectsAsymmetricOrExcessiveFlow) {
  const Problem problem(1);
  const auto get_flow_error = [&](const Flow& flow) {
    return get_input_error([&] { kernel_with_flow(problem.target, problem.proposal, flow); });
  };
  EXPECT_THAT(
      get_flow_error([&](std::size_t x, std::size_t y) { return problem.get_proposal_flow(x, y) / 2; }),
      HasSubstr("not symmetric"));
  EXPECT_THAT(get_flow_error([](std::size_t, std::size_t) { return 1e9; }), HasSubstr("outside"));
}

TEST(Acceptance, MetropolisDominatesBarkerForSameProposal) {
  CompareOptions options =
      make_compare_options({"barker:step-size=1.5", "metropolis:step-size=1.5", "metropolis"}, {1}, 1000);
  options.quantities = {"x[1]"};
  const CompareResult result = compare(*make_gaussian({2, 0.5}), options);
  EXPECT_EQ(result.rows[1].finding, Finding::better);
  EXPECT_EQ(result.conclusions[0].guarantee, Guarantee::no_worse);
  EXPECT_EQ(result.conclusions[1].guarantee, Guarantee::none);
}

}  // namespace
}  // namespace manychain::test
