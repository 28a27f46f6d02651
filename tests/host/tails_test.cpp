// The test of the tails, on independent draws by inversion.
#include "host/diagnostics/tails.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "host/core/random_source.hpp"

namespace manychain::test {
namespace {

template <class Quantile>
std::optional<HeavyTail> find_tail(std::uint64_t seed, Quantile get_quantile) {
  RandomSource random(seed, 0);
  const double scale = std::exp(30 * random.normal());
  std::vector<WeightedDraw> draws(16384);
  for (WeightedDraw& draw : draws) draw = {scale * (100 + get_quantile(random.uniform())), 1};
  return find_heavy_tail(draws);
}

TEST(Tails, ParetoExponentDeterminesMomentsAtAnyScale) {
  int mean_only_count = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const HeavyTail absent{0, false, true};
    const HeavyTail lower = find_tail(seed, [](double u) { return -1 / u; }).value_or(absent);
    EXPECT_FALSE(lower.has_mean || lower.is_upper);
    EXPECT_NEAR(lower.exponent.value_or(0), 1, 0.25);
    const HeavyTail upper = find_tail(seed, [](double u) { return std::pow(u, -1 / 1.6); }).value_or(absent);
    mean_only_count += upper.has_mean && upper.is_upper ? 1 : 0;
    EXPECT_FALSE(find_tail(seed, [](double u) { return std::pow(u, -1 / 5.0); }));
  }
  EXPECT_GE(mean_only_count,
            17);  // the exponent 1.6 is near both limits, and is misclassified for 7% of the seeds
}

TEST(Tails, SkewedBoundedAndDiscreteDrawsAreNotHeavy) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_FALSE(find_tail(seed, [](double u) { return std::exp(kernels::normal_quantile(u)); }));
    EXPECT_FALSE(find_tail(seed, [](double u) { return std::pow(u, 50); }));
    EXPECT_FALSE(find_tail(seed, [](double u) { return u < 0.01 ? 1.0 : 0.0; }));
    EXPECT_FALSE(find_tail(seed, [](double u) { return u < 0.01 ? 1e6 * u : u; }));
  }
}

}  // namespace
}  // namespace manychain::test
