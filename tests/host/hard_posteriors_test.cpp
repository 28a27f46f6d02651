// Difficult user models, which must give correct results, or be rejected or fail with the correct reason.
#include <cmath>
#include <fstream>

#include "host/compiler/process.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

using testing::AllOf;
using testing::Not;

// One header holds all the models, since each compilation takes seconds. The data `a` and `b` are their
// constants.
constexpr const char* hard_posteriors_header = R"(#include <manychain/own_model.hpp>
using namespace manychain::own;
template <class Model>
MANYCHAIN_FUNCTION void log_density(Model& m) {
  const int kind = m.integer("kind");
  const int size = m.integer("size");
  const double a = m.real("a");
  const double b = m.real("b");
  if (kind < 4) {
    const auto x = m.parameter("x", lower(0));
    if (kind == 0) m.add(poisson_lpmf(a, x * b));
    if (kind == 1) m.add(student_t_lpdf(x, a, 0, b));
    for (int i = 0; i < size && kind == 2; ++i) m.add(neg_binomial_2_lpmf(i * i % 23, 8, x));
    for (int i = 0; i < size && kind == 3; ++i) {
      const double y = i * i % 23;
      m.add(log_gamma(y + x) - log_gamma(x) - x * log1p(8 / x) - y * log(8 + x));
    }
    if (kind >= 2 && a > 0) m.add(cauchy_lpdf(x, 0, a));
    return;
  }
  if (kind == 13) return m.add(beta_lpdf(m.parameter("x", between(0, 1)), a, b));
  const auto x = m.parameters("x", size);
  typename Model::Real first = 0;
  typename Model::Real second = 0;
  for (int i = 0; i < size && kind == 4; ++i) {
    first += normal_lpdf(x[i], 0, 1);
    second += normal_lpdf(x[i], i % 2 == 0 ? a : -a, b);
  }
  if (kind == 4) m.add(log_mix(0.5, first, second));
  if (kind == 5) m.add(log_sum_exp(-square(x[0] / b) / 2, -square((x[0] - a * b) / b) / 2));
  if (kind == 6) {
    const auto z = (x[0] - a) / b;
    m.add(-4 * log1p(pow(z, 2.0) / 7));
    m.report("large constant", 1e12 * (inv_logit(z) + inv_logit(-z)));
    m.report("zero", inv_logit(z) + inv_logit(-z) - 1);
  }
  if (kind == 7 || kind == 8) m.add(normal_lpdf(x[0], 0, a));
  for (int i = 1; i < size && kind == 7; ++i) m.add(normal_lpdf(x[i], 0, exp(x[0])));
  for (int i = 1; i < size && kind == 8; ++i) m.add(normal_lpdf(x[i], 0, 1) + normal_lpdf(0, x[i] * exp(x[0]), b));
  if (kind == 9) m.add(uniform_lpdf(x[0], a, b));
  if (kind == 10) m.add(normal_lpdf(x[0], 0, b) + bernoulli_logit_lpmf(a, x[0]));
  if (kind == 11) m.add(normal_lpdf(x[0], 0, 1) + log_mix(0.5, exponential_lpdf(a, 1), normal_lpdf(a, x[0], 1)));
  if (kind == 12) m.add(cauchy_lpdf(x[0], a, b));
})";

enum class Kind : std::uint8_t {
  poisson_rate,
  half_student,
  dispersion,
  dispersion_by_hand,
  mixture,
  mixture_by_hand,
  student,
  centred_funnel,
  non_centred_funnel,
  uniform_without_bounds,
  bernoulli,
  mixture_outside_one_support,
  cauchy,
  beta
};

ModelPointer make_posterior(Kind kind, double a, double b = 1, double size = 1) {
  static const TemporaryDirectory directory;
  const std::string path = directory.path() / "posteriors.hpp";
  std::ofstream(path) << hard_posteriors_header;
  setenv("MANYCHAIN_CACHE", directory.path().c_str(), 1);
  const auto make_scalar = [](double value) { return DataArray{{}, {value}}; };
  return make_own_model(path, {{"kind", make_scalar(std::to_underlying(kind))},
                               {"size", make_scalar(size)},
                               {"a", make_scalar(a)},
                               {"b", make_scalar(b)}});
}

// A fixed length makes the outcome independent of the clock.
SampleResult sample_fixed_length(const Model& model, std::uint64_t seed = 1, std::uint32_t warmup = 50,
                                 std::uint32_t step_count = 50) {
  SampleOptions options = make_seeded_options(seed);
  options.warmup = warmup;
  options.steps = step_count;
  options.kernel = "hmc";
  return sample(model, options);
}

std::string get_failure(const SampleResult& result) {
  return result.converged ? "converged" : result.warnings.at(0);
}

TEST(HardPosterior, InvalidDataErrorNamesDistributionAndValue) {
  EXPECT_THAT(get_input_error([] { make_posterior(Kind::bernoulli, 2); }),
              HasSubstr("bernoulli_logit_lpmf: the outcome is 2, and must be a whole number from 0 to 1"));
  EXPECT_THAT(get_input_error([] { make_posterior(Kind::bernoulli, 1, -3); }),
              HasSubstr("normal_lpdf: the scale is -3, and must be positive"));
  EXPECT_THAT(get_input_error([] { make_posterior(Kind::poisson_rate, 2.5); }),
              HasSubstr("poisson_lpmf: the outcome is 2.5"));
  EXPECT_THAT(get_input_error([] { make_posterior(Kind::poisson_rate, 2, -1); }),
              HasSubstr("poisson_lpmf: the mean is -1"));
  const QuantitySummary x =
      sample(*make_posterior(Kind::mixture_outside_one_support, -2), make_seeded_options()).quantities[0];
  EXPECT_NEAR(x.mean, -1, 4.5 * x.mcse);
}

TEST(HardPosterior, TinyRateIsNotConstant) {
  const SampleResult result = sample(*make_posterior(Kind::poisson_rate, 12, 3e10), make_seeded_options());
  EXPECT_TRUE(result.converged);
  EXPECT_NEAR(result.quantities[0].mean, 13 / 3e10, 4.5 * result.quantities[0].mcse);
  EXPECT_NEAR(result.quantities[0].sd * 3e10, std::sqrt(13), 0.2);
}

TEST(HardPosterior, IsScaleEquivariantAndReportsRoundingNoiseAsConstant) {
  for (const double scale : {1e-30, 1e-10, 1.0, 1e10}) {
    SCOPED_TRACE(scale);
    const SampleResult result =
        sample(*make_posterior(Kind::student, -5 * scale, scale), make_seeded_options());
    EXPECT_EQ(get_failure(result), "converged");
    EXPECT_NEAR(result.quantities[0].mean, -5 * scale, 4.5 * result.quantities[0].mcse);
    EXPECT_NEAR(result.quantities[0].sd / scale, std::sqrt(7.0 / 5), 0.08);
    EXPECT_TRUE(find_quantity(result, "large constant").constant);
    EXPECT_TRUE(find_quantity(result, "zero").constant);
  }
}

TEST(HardPosterior, MomentsAreNullOnlyForHeavyTails) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const SampleResult cauchy = sample(*make_posterior(Kind::half_student, 1, 5), make_seeded_options(seed));
    EXPECT_TRUE(std::isnan(cauchy.quantities[0].mean) && std::isnan(cauchy.quantities[0].sd));
    EXPECT_THAT(cauchy.quantities[0].undefined_reason, HasSubstr("upper tail"));
    EXPECT_NEAR(cauchy.quantities[0].q50, 5, 0.4);
    const QuantitySummary light =
        sample(*make_posterior(Kind::half_student, 5), make_seeded_options(seed)).quantities[0];
    EXPECT_NEAR(light.mean, 0.949017, 4.5 * light.mcse);
    EXPECT_GT(light.sd, 0);
  }
  CompareOptions options = make_compare_options({"hmc"}, {1}, 100);
  options.quantities = {"x"};
  const CompareResult comparison = compare(*make_posterior(Kind::half_student, 1), options);
  EXPECT_FALSE(comparison.converged);
  EXPECT_THAT(comparison.warnings, testing::Contains(HasSubstr("too heavy for a variance")));
}

// HMC does not reach the far tails of an unbounded parameter, so only the density shows them.
TEST(HardPosterior, UnboundedCauchyHasNoMean) {
  for (std::uint64_t seed = 0; seed < 5; ++seed)
    EXPECT_TRUE(
        std::isnan(sample_fixed_length(*make_posterior(Kind::cauchy, 0), seed, 200, 200).quantities[0].mean));
}

// Of Beta(20, 0.1), 3% is nearer to 1 than a double can be.
TEST(HardPosterior, FailsWhenMassRoundsToBound) {
  EXPECT_THAT(get_failure(sample_fixed_length(*make_posterior(Kind::beta, 20, 0.1), 1, 200, 200)),
              HasSubstr("rounds to the bound"));
  EXPECT_THAT(get_failure(sample_fixed_length(*make_posterior(Kind::beta, 0.1, 20), 1, 200, 200)),
              Not(HasSubstr("rounds to the bound")));
}

// The likelihood tends to a positive constant. With 400 rows, it is too small for its mass to show in a
// double.
TEST(HardPosterior, FailsForFlatDispersionPriorAndPassesForProperPrior) {
  for (const Kind kind : {Kind::dispersion, Kind::dispersion_by_hand}) {
    for (const double row_count : {40, 400}) {
      SCOPED_TRACE(row_count);
      EXPECT_THAT(get_failure(sample_fixed_length(*make_posterior(kind, 0, 1, row_count), 1, 10, 8)),
                  AllOf(HasSubstr("improper"), Not(HasSubstr("time_limit"))));
      EXPECT_EQ(get_failure(sample_fixed_length(*make_posterior(kind, 5, 1, row_count), 1, 10, 8)),
                "converged");
    }
  }
}

TEST(HardPosterior, FindsDistantModes) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    for (const double gap : {12.0, -100.0, 1e6}) {
      SCOPED_TRACE(gap);
      for (const ModelPointer& model :
           {make_posterior(Kind::mixture, gap), make_posterior(Kind::mixture, gap, 0.01),
            make_posterior(Kind::mixture, gap, 0.5, 10), make_posterior(Kind::mixture_by_hand, gap),
            make_posterior(Kind::mixture_by_hand, gap, 1e-8)})
        EXPECT_THAT(get_failure(sample_fixed_length(*model, seed)), HasSubstr("2 modes"));
    }
  }
  EXPECT_THAT(get_failure(sample_fixed_length(*make_posterior(Kind::mixture, 12), 1, 50, 1000)),
              AllOf(HasSubstr("unlikely to help"), Not(HasSubstr("time_limit"))));
}

// Each mixture has equal weights, and is normalised.
TEST(HardPosterior, TempersDistantModesByDefault) {
  for (const auto& [gap, sd, size] :
       {std::tuple{12.0, 1.0, 1.0}, {-100, 0.01, 1}, {1e6, 1, 1}, {12, 0.5, 10}}) {
    SCOPED_TRACE(gap);
    SampleOptions options = make_seeded_options();
    options.mcse = 0.03;
    const SampleResult result = sample(*make_posterior(Kind::mixture, gap, sd, size), options);
    EXPECT_EQ(get_failure(result), "converged");
    EXPECT_NEAR(result.quantities[0].mean, gap / 2, 4.5 * result.quantities[0].mcse);
    const Tempering tempering = result.run.kernels[0].tempering.value();
    EXPECT_NEAR(tempering.log_partition, 0, 4.5 * tempering.log_partition_mcse);
  }
}

TEST(HardPosterior, SamplesMildFunnelAndAdvisesNonCentringOnlyIfCentred) {
  const SampleResult mild = sample(*make_posterior(Kind::centred_funnel, 0.6, 1, 4), make_seeded_options());
  EXPECT_EQ(get_failure(mild), "converged");
  EXPECT_NEAR(mild.quantities[0].mean, 0, 4.5 * mild.quantities[0].mcse);
  EXPECT_NEAR(mild.quantities[0].sd, 0.6, 0.03);
  EXPECT_THAT(get_failure(sample_fixed_length(*make_posterior(Kind::centred_funnel, 1.5, 1, 6))),
              AllOf(HasSubstr("x[2] depends"), HasSubstr("non-centred")));
  EXPECT_THAT(
      get_failure(sample_fixed_length(*make_posterior(Kind::non_centred_funnel, 3, 0.1, 6), 1, 0, 40)),
      AllOf(HasSubstr("not converged"), Not(HasSubstr("non-centred"))));
}

TEST(HardPosterior, FailsForUnstableTrajectoriesButNotForSupportExits) {
  const SampleResult bounded =
      sample(*make_posterior(Kind::uniform_without_bounds, -1, 2), make_seeded_options());
  EXPECT_EQ(get_failure(bounded), "converged");
  EXPECT_GT(bounded.run.kernels[0].divergences, 1000);
  EXPECT_NEAR(bounded.quantities[0].mean, 0.5, 4.5 * bounded.quantities[0].mcse);
  SampleOptions options = make_seeded_options();
  options.kernel = "hmc:step-size=0.8:leapfrog=8";
  options.warmup = options.steps = 200;
  EXPECT_THAT(get_failure(sample(*make_posterior(Kind::centred_funnel, 0.6, 1, 4), options)),
              AllOf(HasSubstr("trajectories diverged"), HasSubstr("Lower step-size")));
}

}  // namespace
}  // namespace manychain::test
