// The draws behind a summary, in memory and in files.
#include <cmath>

#include "tests/support/examples.hpp"
#include "tests/support/program.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/runs.hpp"

namespace manychain::test {
namespace {

SampleOptions make_draw_options(std::uint32_t chains, std::uint32_t steps, std::uint32_t thin) {
  SampleOptions options = make_seeded_options();
  options.kernel = "gibbs";
  options.chains = chains;
  options.warmup = 20;
  options.steps = steps;
  options.thin = thin;
  options.draws.emplace();
  return options;
}

TEST(KeptDraws, WeightedMeansMatchSummary) {
  for (const EndToEndRun& run : make_end_to_end_runs()) {
    if (!std::holds_alternative<SampleOptions>(run.options)) continue;
    const SampleResult result = sample(*run.model, std::get<SampleOptions>(run.options));
    const Draws& draws = result.draws->weighted ? *result.draws->weighted : *result.draws;
    const std::vector<double> values = flatten_draws(draws);
    std::vector<double> statistics(draws.rows() * draws.statistics.size());
    draws.read(0, draws.rows(), nullptr, statistics.data());
    for (std::size_t j = 0; j < result.quantities.size(); ++j) {
      double sum = 0;
      double weights = 0;
      for (std::size_t row = 0; row < draws.rows(); ++row) {
        const double weight = draws.statistics.back() == "log_weight"
                                  ? std::exp(statistics[(row + 1) * draws.statistics.size() - 1])
                                  : 1;
        sum += weight * values[row * result.quantities.size() + j];
        weights += weight;
      }
      EXPECT_NEAR(sum / weights, result.quantities[j].mean, 1e-9 * (1 + std::abs(sum / weights)))
          << run.name << ' ' << j;
    }
  }
}

TEST(KeptDraws, ThinningKeepsMultiplesOfStride) {
  const ModelPointer model = make_gaussian({1, 0});
  const std::vector<double> all = flatten_draws(*sample(*model, make_draw_options(2, 10, 1)).draws);
  EXPECT_THAT(flatten_draws(*sample(*model, make_draw_options(2, 10, 3)).draws),
              testing::ElementsAre(all[2], all[5], all[8], all[12], all[15], all[18]));
}

TEST(KeptDraws, RowRangesAndChainSubsetsMatchFullRead) {
  constexpr std::size_t steps = 1001;
  const ModelPointer model = make_gaussian({2, 0.3});
  SampleOptions options = make_draw_options(500, steps, 1);
  const std::shared_ptr<const Draws> draws = sample(*model, options).draws;
  const std::vector<double> all = flatten_draws(*draws);
  RandomSource random(1, 0);
  for (int trial = 0; trial < 50; ++trial) {
    const std::size_t first = random.word() % (draws->rows() - 3000);
    std::vector<double> some(std::size_t{2} * (random.word() % 3000));
    draws->read(first, some.size() / 2, some.data(), nullptr);
    EXPECT_TRUE(std::equal(some.begin(), some.end(), &all[2 * first])) << first;
  }
  options.draws->chains = 2;  // these all fit in the tail, so no tile is read
  const std::vector<double> two = flatten_draws(*sample(*model, options).draws);
  ASSERT_EQ(two.size(), 4 * steps);
  EXPECT_TRUE(std::equal(&two[0], &two[2 * steps], &all[0]));
  EXPECT_TRUE(std::equal(two.begin() + 2 * steps, two.end(), &all[2 * steps * 250]));
}

TEST(KeptDraws, ErrorReportsSizeOfDrawsThatDoNotFit) {
  EXPECT_THAT(
      get_input_error([] { sample(*make_gaussian({5, 0}), make_draw_options(10'000, 1'000'000'000, 1)); }),
      HasSubstr("1e+13 draws need about 4e+05 GB"));
}

TEST_F(Program, WritesDrawsAtomicallyAndNeverOverwritesInput) {
  const std::string run = "manychain sample probit d.csv --seed 1 --chains 64 --steps 2 --draws ";
  shell(R"(printf '=a,.draw,y\n1,4,1\n2,1,0\n3,3,1\n' >d.csv;)" + run + "o.csv");
  EXPECT_THAT(contents("o.csv"),
              testing::StartsWith(".chain,.iteration,.draw,\"Intercept\",\"'=a\",\"'.draw\"\n1,1,1,"));
  EXPECT_THAT(contents("o.csv"), HasSubstr("\n64,2,128,"));
  for (const char* words :
       {"d.csv", "o.txt", "no/o.csv", "o.csv --checkpoint o.csv", "o.csv --draws-chains 0"})
    EXPECT_EQ(shell(run + words).status, 2) << words;
  for (const std::string file : {"full.csv", "full.npz"}) {
    const Outcome outcome =
        shell(fmt::format("trap '' XFSZ; ulimit -f 4; {}{}; echo status $?; ls", run, file));
    EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("Intercept"), HasSubstr("status 1"),
                                            testing::Not(HasSubstr("full."))));
    EXPECT_THAT(outcome.errors, HasSubstr("cannot write " + file));
  }
}

}  // namespace
}  // namespace manychain::test
