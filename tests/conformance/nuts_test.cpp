// The No-U-Turn sampler.
#include "kernels/samplers/nuts.hpp"

#include "host/models/continuous_model.hpp"
#include "host/runtime/discovery.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/sampler_checks.hpp"

namespace manychain::test {
namespace {

using Eigen::VectorXd;
using kernels::SumLayout;

// One transition by recursion, as in Stan, with signed steps and the kernel's random numbers.
class RecursiveNuts {
 public:
  RecursiveNuts(const RegressionExample& example, const AffineTransform& metric,
                std::function<std::array<double, 4>(std::uint32_t quad)> draw_uniforms)
      : example_(example), metric_(metric), draw_uniforms_(std::move(draw_uniforms)) {}

  void step(double step_size, std::uint32_t max_depth) {
    Leaf initial{position, VectorXd(position.size())};
    for (std::uint32_t j = 0; j < position.size(); ++j)
      initial.momentum[j] =
          kernels::normal_quantile(draw_uniforms_(kernels::first_normal_quad + j / 4)[j % 4]);
    initial_energy_ = compute_energy(initial);
    Span whole{initial, initial, initial.momentum};
    double old_weight = 1;
    for (std::uint32_t depth = 0; depth < max_depth; ++depth) {
      new_weight_ = 0;
      const std::optional<Span> half = build_subtree(whole.last, step_size, depth);
      if (!half) return;
      const std::array<double, 4> u = draw_leaf_uniforms();
      if (u[1] < new_weight_ / old_weight) position = candidate_;
      old_weight += new_weight_;
      const std::optional<Span> merged = merge(whole, *half);
      if (!merged) return;
      whole = *merged;
      if (u[2] < 0.5) {
        std::swap(whole.first, whole.last);
        step_size = -step_size;
      }
    }
    is_saturated = true;
  }

  VectorXd position;
  std::uint32_t leapfrog_step_count = 0;
  double acceptance_sum = 0;
  bool is_saturated = false;
  bool has_turned_across_subtrees = false;  // by a check that the union passed

 private:
  struct Leaf {
    VectorXd position;
    VectorXd momentum;
  };
  struct Span {
    Leaf first;
    Leaf last;
    VectorXd momentum_sum;
  };

  std::array<double, 4> draw_leaf_uniforms() const {
    return draw_uniforms_(kernels::first_model_quad - (1U << kernels::NutsParameters::depth_limit) +
                          leapfrog_step_count);
  }

  double compute_energy(const Leaf& leaf) const {
    return leaf.momentum.squaredNorm() / 2 -
           example_.log_density(metric_.centre + metric_.scale * leaf.position);
  }

  std::optional<Span> merge(const Span& a, const Span& b) {
    const auto is_straight = [](const VectorXd& sum, const Leaf& first, const Leaf& last) {
      return sum.dot(first.momentum) > 0 && sum.dot(last.momentum) > 0;
    };
    const Span both{a.first, b.last, a.momentum_sum + b.momentum_sum};
    if (!is_straight(both.momentum_sum, a.first, b.last)) return std::nullopt;
    has_turned_across_subtrees = !is_straight(a.momentum_sum + b.first.momentum, a.first, b.first) ||
                                 !is_straight(b.momentum_sum + a.last.momentum, a.last, b.last);
    return has_turned_across_subtrees ? std::nullopt : std::optional(both);
  }

  std::optional<Span> build_subtree(Leaf leaf, double step_size, std::uint32_t depth) {
    if (depth > 0) {
      const std::optional<Span> a = build_subtree(leaf, step_size, depth - 1);
      const std::optional<Span> b = a ? build_subtree(a->last, step_size, depth - 1) : std::nullopt;
      return b ? merge(*a, *b) : std::nullopt;
    }
    const auto kick = [&] {
      leaf.momentum += step_size / 2 * metric_.scale.transpose() *
                       example_.gradient(metric_.centre + metric_.scale * leaf.position);
    };
    kick();
    leaf.position += step_size * leaf.momentum;
    kick();
    ++leapfrog_step_count;
    const double weight = std::exp(initial_energy_ - compute_energy(leaf));
    acceptance_sum += std::min(1.0, weight);
    new_weight_ += weight;
    if (draw_leaf_uniforms()[0] < weight / new_weight_) candidate_ = leaf.position;
    return Span{leaf, leaf, leaf.momentum};
  }

  const RegressionExample& example_;
  const AffineTransform& metric_;
  std::function<std::array<double, 4>(std::uint32_t quad)> draw_uniforms_;
  double initial_energy_ = 0;
  double new_weight_ = 0;
  VectorXd candidate_;
};

TEST_P(Conformance, NutsEqualsRecursiveImplementation) {
  const RegressionExample example = make_random_regression(Link::probit, 23, 5);
  const ModelPointer model = example.model();
  const AffineTransform metric =
      dynamic_cast<const ContinuousModel&>(*model).get_approximation()->modes[0].to_dense(5);
  const Start origin{0.5, -1, 0.25, 1.5, 0};
  int saturated_count = 0;
  int extra_turn_count = 0;
  for (const double step_size : {0.07, 0.42, 0.85}) {
    const ChainRequest request{
        "nuts:jitter=0:max-depth=5:step-size=" + std::to_string(step_size), 37, {1}, {origin}};
    ChainBatch chains = start(*model, request);
    chains.launch(1);
    const std::vector<Start> states = get_states(chains, 5);
    const ChainTable step_counts = chains.read_sums(chains.get_layout().statistic_slot(0));
    const ChainTable saturations = chains.read_sums(chains.get_layout().statistic_slot(1));
    const ChainTable acceptances = chains.read_sums(SumLayout::acceptance_slot);
    for (std::uint32_t chain = 0; chain < request.chains; ++chain) {
      SCOPED_TRACE(request.kernel + ", chain " + std::to_string(chain));
      RecursiveNuts expected(example, metric, [&](std::uint32_t quad) {
        const kernels::StepRandom<std::uint32_t> random{request.seed, 0, chain, 0};
        const auto u = random.uniforms<float>(quad);
        return is_double_precision() ? random.uniforms<double>(quad)
                                     : std::array<double, 4>{u[0], u[1], u[2], u[3]};
      });
      expected.position = VectorXd::Map(origin.data(), 5);
      expected.step(step_size, 5);
      ASSERT_EQ(step_counts(chain, 0), expected.leapfrog_step_count);
      ASSERT_EQ(saturations(chain, 0), expected.is_saturated ? 1 : 0);
      ASSERT_LT((VectorXd::Map(states[chain].data(), 5) - expected.position).norm(), 1e4 * epsilon());
      ASSERT_NEAR(acceptances(chain, 0), expected.acceptance_sum / expected.leapfrog_step_count,
                  1e4 * epsilon());
      saturated_count += expected.is_saturated ? 1 : 0;
      extra_turn_count += expected.has_turned_across_subtrees ? 1 : 0;
    }
  }
  EXPECT_GT(saturated_count, 0);
  EXPECT_GT(extra_turn_count, 0);
}

// The step sizes are between 60 and 120 degrees. In 64 dimensions, no first step is a U-turn.
TEST_P(Conformance, NutsTakesThreeQuarterTurnsOnStandardNormal) {
  ChainBatch chains = start(*make_gaussian({64, 0}), {"nuts:integrator=rotation:step-size=2:jitter=0.1", 35});
  const ChainStatistics statistics = run_window(chains, 2, 3).statistics();
  EXPECT_NEAR(statistics.compute_mean_per_step(chains.get_layout().statistic_slot(0)), 3, 1e-12);
  EXPECT_NEAR(statistics.compute_mean_per_step(SumLayout::acceptance_slot), 1, 1000 * epsilon());
}

TEST_P(Conformance, NutsDiscardsAndCountsDivergentSubtree) {
  const ModelPointer model = make_random_regression(Link::probit, 20, 3).model();
  ChainBatch chains = start(*model, {"nuts:step-size=1000", 5, {1}, {{0.5, 0.25, 1}}});
  chains.launch(2);
  const ChainStatistics statistics = chains.reduce();
  EXPECT_EQ(statistics.compute_mean_per_step(SumLayout::divergences_slot), 1);
  EXPECT_EQ(statistics.compute_mean_per_step(SumLayout::moves_slot), 0);
  EXPECT_EQ(statistics.compute_mean_per_step(chains.get_layout().statistic_slot(0)), 1);
  EXPECT_EQ(get_states(chains, 3), std::vector<Start>(5, {0.5, 0.25, 1}));
}

// The other chains diverge at once in one batch, and take full trajectories in the other.
TEST_P(Conformance, NutsChainIsIndependentOfOtherLanes) {
  const ModelPointer model = make_random_regression(Link::probit, 23, 3).model();
  const auto run_first_chain = [&](const Start& others) {
    ChainBatch chains =
        start(*model, {"nuts:step-size=0.3", 4, {1}, {{0.5, 0.25, 1}, others, others, others}});
    chains.launch(4);
    return get_states(chains, chains.get_state_slot_count()).front();
  };
  EXPECT_EQ(run_first_chain({1e30, 0, -1e30}), run_first_chain({1, 2, 0}));
}

TEST_P(Conformance, NutsIsRepeatable) {
  expect_repeatable(*make_random_regression(Link::probit, 19, 6).model(), "nuts:step-size=0.7", device(),
                    GetParam().precision);
}

// In each size class, with rows in parts or splits, and with more groups than an emulated GPU has blocks
// of 4 warps.
TEST_P(Conformance, NutsMatchesBaseline) {
  for (const auto& [row_count, column_count, chain_count] : {std::array{45, 17, 9},
                                                             {70, 57, 9},
                                                             {90, 67, 9},
                                                             {4201, 3, 2},
                                                             {7, 2, GetParam().warp_count == 4 ? 290 : 9}}) {
    expect_baseline_path(*make_random_regression(Link::probit, row_count, column_count).model(),
                         {"nuts:step-size=0.3:max-depth=2", static_cast<std::uint32_t>(chain_count)},
                         device(), GetParam().precision);
  }
}

// Long steps and clipped gradients give the leaves very unequal weights.
TEST_P(Conformance, NutsFindsThePosterior) {
  const RegressionExample example = make_random_regression(Link::probit, 11, 2);
  const ModelPointer model = example.model();
  ChainBatch chains = start(*model, {"nuts:step-size=1", choose_chain_count(device())});
  for (const bool rotates : {false, true}) {
    chains.set_parameters(to_keyed(kernels::NutsParameters{{1.1, 0.3, rotates ? 1.5 : 0}, 3, rotates}));
    expect_quadrature_moments(example, *model, run_window(chains, 12, 12));
  }
}

TEST_P(Conformance, NutsFindsTheNormalMoments) {
  ChainBatch chains = start(*make_gaussian({5, 0.8}), {"nuts:step-size=1.2", choose_chain_count(device())});
  expect_normal_moments(chains, run_window(chains, 12, 12), 0.8);
}

}  // namespace
}  // namespace manychain::test
