// Draws of a weighted kernel are valid without their weights.
#include "host/driver/resampling.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/random_source.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/runs.hpp"

namespace manychain::test {
namespace {

// Each draw's value is its row index.
struct IndexedDraws final : Draws {
  IndexedDraws(std::uint32_t chain_count, std::uint32_t draw_count, RandomSource& random) {
    chains = chain_count;
    per_chain = draw_count;
    quantities = {"row"};
    statistics = {"negated_row", "log_weight"};
    for (std::size_t row = 0; row < rows(); ++row)
      weights.push_back(random.below(3) == 0 ? 0 : std::exp(2 * random.normal()));
    weights[random.below(rows())] = 1;
  }

  void read(std::size_t first_row, std::size_t count, double* of_quantities,
            double* of_statistics) const override {
    check_range(first_row, count);
    for (std::size_t row = first_row; row < first_row + count; ++row) {
      if (of_quantities != nullptr) *of_quantities++ = static_cast<double>(row);
      *of_statistics++ = -static_cast<double>(row);
      *of_statistics++ = std::log(weights[row]);
    }
  }

  std::vector<double> weights;
};

TEST(Resampling, CopyCountIsWithinOneOfExpectationForAnyIndexSizeAndRange) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    RandomSource random(seed, 0);
    const std::uint32_t chain_count = 1 + random.below(9);
    const auto source = std::make_shared<IndexedDraws>(chain_count, 1 + random.below(30), random);
    const std::size_t row_count = source->rows();
    const std::vector<double> values = flatten_draws(*resample_draws(source));
    EXPECT_TRUE(std::ranges::is_sorted(values));
    const double mean_weight =
        std::reduce(source->weights.begin(), source->weights.end()) / static_cast<double>(row_count);
    for (std::size_t row = 0; row < row_count; ++row) {
      const auto copy_count = static_cast<double>(std::ranges::count(values, static_cast<double>(row)));
      EXPECT_LT(std::abs(copy_count - source->weights[row] / mean_weight), 1) << seed;
    }

    const std::size_t first_row = random.below(row_count);
    const std::size_t count = random.below(row_count - first_row + 1);
    std::vector<double> range(count);
    std::vector<double> statistics(2 * count);
    resample_draws(source, 1 + random.below(20))->read(first_row, count, range.data(), statistics.data());
    for (std::size_t i = 0; i < count; ++i) {
      EXPECT_EQ(range[i], values[first_row + i]) << seed;
      EXPECT_EQ(statistics[2 * i], -range[i]) << seed;
      EXPECT_EQ(statistics[2 * i + 1], 0) << seed;
    }
  }
}

// With one draw in each chain, resampling within chains would change nothing.
TEST(Resampling, TemperedGibbsDrawsHaveTargetVarianceEvenInShortChains) {
  SampleOptions options = make_seeded_options();
  options.kernel = "tempered-gibbs";
  options.chains = 20'000;
  options.warmup = 30;
  options.steps = 2;
  options.thin = 2;
  options.draws.emplace();
  const SampleResult result = sample(*make_gaussian({2, 0}), options);
  const auto compute_sd = [](const Draws& draws) {
    const std::vector<double> values = flatten_draws(draws);
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                     static_cast<double>(values.size()));
  };
  EXPECT_NEAR(compute_sd(*result.draws), 1, 0.02);
  EXPECT_GT(compute_sd(*result.draws->weighted), 1.15);
}

}  // namespace
}  // namespace manychain::test
