// Random words and the variates made from them.
#include <cmath>
#include <set>

#include "host/core/random_source.hpp"
#include "tests/support/backends.hpp"

#if defined(MANYCHAIN_HAS_TOOLKIT)
#include <vector_types.h>
#define QUALIFIERS static inline
#include <curand_philox4x32_x.h>
#endif

namespace manychain::test {
namespace {

using kernels::ProbeFunction;
using Block = kernels::RandomBlock<std::uint32_t>;

constexpr std::uint32_t all_ones = 0xFFFFFFFF;

Start as_slots(const Block& words) {
  return {from_word(words[0]), from_word(words[1]), from_word(words[2]), from_word(words[3])};
}

TEST_P(Conformance, PhiloxMatchesRandom123KnownAnswers) {
  const auto run_philox = [](const Block& counter, std::uint64_t key) {
    return probe(ProbeFunction::philox, {as_slots(counter)}, key)[0];
  };
  EXPECT_EQ(run_philox({0, 0, 0, 0}, 0), as_slots({0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(run_philox({all_ones, all_ones, all_ones, all_ones}, ~std::uint64_t{0}),
            as_slots({0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(run_philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
            as_slots({0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

#if defined(MANYCHAIN_HAS_TOOLKIT)
TEST_P(Conformance, PhiloxEqualsCurandBitForBit) {
  RandomSource random(1, 0);
  std::vector<Start> counters;
  std::vector<Start> expected;
  while (counters.size() < 1001) {
    const Block counter{random.word(), random.word(), random.word(), random.word()};
    const uint4 words =
        curand_Philox4x32_10({counter[0], counter[1], counter[2], counter[3]}, {0x89ABCDEF, 0x01234567});
    counters.push_back(as_slots(counter));
    expected.push_back(as_slots({words.x, words.y, words.z, words.w}));
  }
  EXPECT_EQ(probe(ProbeFunction::philox, counters, 0x0123456789ABCDEF), expected);
}
#endif

TEST_P(Conformance, RandomWordsDependOnChainIndexNotChainCount) {
  for (const std::uint32_t chain_count : {8, 1025}) {
    const std::vector<Start> words = probe(ProbeFunction::step_words, std::vector<Start>(chain_count), 42);
    for (std::uint32_t chain = 0; chain < chain_count; ++chain) {
      ASSERT_EQ(words[chain], as_slots(kernels::philox<std::uint32_t>({5, 0, chain, 3}, 42)));
    }
  }
}

TEST_P(Conformance, AdjacentSeedsGiveDisjointStreams) {
  std::set<Start> seen;
  for (const std::uint64_t seed : {7, 8}) {
    for (const Start& words : probe(ProbeFunction::step_words, std::vector<Start>(500), seed))
      seen.insert(words);
  }
  EXPECT_EQ(seen.size(), 1000);
}

TEST_P(Conformance, ExtremeWordsGiveVariatesInSupport) {
  const std::vector<Start> extremes =
      probe(ProbeFunction::uniform, {{0, 0}, {from_word(all_ones), from_word(all_ones)}});
  EXPECT_EQ(extremes[0][0], epsilon() / 2);
  EXPECT_EQ(extremes[1][0], 1 - epsilon() / 2);
  for (const Start& extreme : extremes) {
    EXPECT_LT(std::abs(probe(ProbeFunction::quantile, {extreme})[0][0]), 9);
    for (const double bound : {-1e6, -40.0, -5.0, 0.0, 2.9990234375, 3.0, 3.0009765625, 38.0, 1e6}) {
      const double draw = probe(ProbeFunction::truncated_normal, {{bound, extreme[0]}})[0][0];
      EXPECT_TRUE(draw >= bound && draw < std::max(bound, 0.0) + 9) << bound << ": " << draw;
    }
  }
}

TEST_P(Conformance, ZeroWeightValueIsNeverSelected) {
  const double max_word = from_word(all_ones);
  const std::vector<Start> chosen = probe(ProbeFunction::choice, {{0, 0.5, 0.5, 0},
                                                                  {max_word, 0.5, 0.5, 0},
                                                                  {0, 0, 0.5, 0.5},
                                                                  {max_word, 0, 0.5, 0.5},
                                                                  {max_word, 0, 0.3, 0}});
  const std::vector<double> expected{0, 1, 1, 2, 1};
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_EQ(chosen[i][0], expected[i]) << i;
}

TEST_P(Conformance, TruncatedNormalMatchesKnownMeans) {
  constexpr int point_count = 8192;
  const std::vector<std::pair<double, double>> cases{{-1, 0.28760},   {0, 0.79788},   {2.5, 2.82274},
                                                     {5.5, 5.67141},  {10, 10.09809}, {38, 38.02628},
                                                     {100, 100.01000}};
  for (const auto& [bound, mean] : cases) {
    std::vector<Start> arguments;
    arguments.reserve(point_count);
    for (int i = 0; i < point_count; ++i) arguments.push_back({bound, (i + 0.5) / point_count});
    double total = 0;
    for (const Start& draw : probe(ProbeFunction::truncated_normal, arguments)) total += draw[0];
    EXPECT_NEAR(total / point_count, mean, 2e-5) << bound;  // the midpoint rule is 1e-5 low
  }
}

TEST_P(Conformance, TailExcessInvertsSurvivalFunction) {
  // Mills' series where erfc underflows.
  const auto log_scaled_tail = [](long double x) {
    if (x < 100) return std::log(std::erfc(x / std::sqrt(2.0L)) / 2) + x * x / 2;
    const long double y = 1 / (x * x);
    return std::log((1 - y * (1 - 3 * y * (1 - 5 * y * (1 - 7 * y)))) / x);
  };
  for (const double bound : {3.0, 4.5, 20.0, 1e3, 1e6}) {
    for (const double u : {epsilon() / 2, 0x1p-10, 0.25, 0.75, 1 - 0x1p-12}) {
      const long double excess = probe(ProbeFunction::tail_excess, {{bound, u}})[0][0];
      const long double log_survival =
          log_scaled_tail(bound + excess) - log_scaled_tail(bound) - excess * (bound + excess / 2);
      EXPECT_NEAR(static_cast<double>(log_survival), std::log(u), 8 * epsilon() * (1 - std::log(u)))
          << bound << ", " << u;
    }
  }
}

}  // namespace
}  // namespace manychain::test
