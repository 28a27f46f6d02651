// Chains that are divided among threads, waves and ranks. The ranks are simulated by threads.
#include <barrier>
#include <thread>

#include "host/driver/distributed_store.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/runs.hpp"

namespace manychain::test {
namespace {

class ThreadRanks final : public Ranks {
 public:
  ThreadRanks(std::uint32_t rank, std::barrier<>& barrier, std::vector<std::string>& messages)
      : barrier_(barrier), messages_(messages) {
    index = rank;
    count = static_cast<std::uint32_t>(messages.size());
  }

  void broadcast(std::string& message) override { message = exchange(message).front(); }
  std::vector<std::string> gather(std::string message) override { return exchange(message); }

 private:
  std::vector<std::string> exchange(const std::string& message) {
    messages_[index] = message;
    barrier_.arrive_and_wait();
    std::vector<std::string> all = messages_;
    barrier_.arrive_and_wait();
    return all;
  }

  std::barrier<>& barrier_;
  std::vector<std::string>& messages_;
};

// Returns the message of any InputError.
std::string run_on_ranks(const EndToEndRun& run, std::uint32_t count, const ModelPointer& follower_model) {
  std::barrier<> barrier(count);
  std::vector<std::string> messages(count);
  std::vector<std::jthread> followers;
  for (std::uint32_t rank = 1; rank < count; ++rank) {
    followers.emplace_back([&, rank] {
      ThreadRanks ranks(rank, barrier, messages);
      follow(ranks, [&] { return std::pair(follower_model, RunOptions{{.threads = 1}}); });
    });
  }
  ThreadRanks leader(0, barrier, messages);
  std::string outcome;
  const std::string refusal =
      get_input_error([&] { outcome = run.outcome([&](RunOptions& options) { options.ranks = &leader; }); });
  dismiss(leader);
  followers.clear();
  return outcome.empty() ? refusal : outcome;
}

TEST(ChainDistribution, ResultIsIndependentOfThreadsWavesAndRanks) {
  for (const EndToEndRun& run : make_end_to_end_runs()) {
    const std::string expected = run.outcome([](RunOptions& options) { options.threads = 1; });
    EXPECT_EQ(run.outcome([](RunOptions& options) { options.threads = 3; }), expected) << run.name;
    EXPECT_EQ(run.outcome([](RunOptions& options) { options.device_memory = 0.02; }), expected) << run.name;
    for (const std::uint32_t ranks : {2, 3})
      EXPECT_EQ(run_on_ranks(run, ranks, run.model), expected) << run.name;
  }
}

TEST(ChainDistribution, LargeSuperchainsAreReducedInBlocksWithTheSameResult) {
  SampleOptions options = make_seeded_options();
  options.kernel = "gibbs";
  options.chains = 270'001;
  options.warmup = 4;
  options.steps = 2;
  const EndToEndRun run{"many", make_gaussian({1, 0}), options};
  EXPECT_EQ(run_on_ranks(run, 3, run.model), run.outcome());
  const QuantitySummary actual = sample(*run.model, options).quantities[0];
  EXPECT_NEAR(actual.sd, 1, 0.005);
  EXPECT_NEAR(actual.rhat, 1, 0.001);
}

TEST(ChainDistribution, ErrorNamesRankWithDifferentInput) {
  EXPECT_THAT(
      run_on_ranks(make_end_to_end_runs().front(), 2, make_random_regression(Link::probit, 23, 3, 2).model()),
      HasSubstr("rank 1: its input"));
}

}  // namespace
}  // namespace manychain::test
