// A reader rejects a corrupted file with InputError or returns a valid result, and never crashes.
#include <gtest/gtest.h>

#include "host/core/random_source.hpp"
#include "tests/fuzz/readers.hpp"
#include "tests/fuzz/seeds.hpp"

namespace manychain::test {
namespace {

void expect_no_crash(bool (*read)(const std::string&), const std::vector<std::string>& seeds) {
  const std::vector<std::string> fragments{"",  ",", ";", "\t",    "\n",         "\r", "\"",   " ",
                                           "-", ".", "0", "1e999", "4294967296", "NA", "\xC3", "é"};
  RandomSource random(1, 0);
  for (const std::string& seed : seeds) {
    EXPECT_TRUE(read(seed)) << seed;
    int rejection_count = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      std::string bytes = seed;
      for (int mutation = 0; mutation <= trial % 3; ++mutation)
        bytes.replace(1 + random.below(bytes.size()), random.below(3),
                      fragments[random.below(fragments.size())]);
      ASSERT_NO_THROW(rejection_count += read(bytes) ? 0 : 1) << bytes;
    }
    EXPECT_GT(rejection_count, 100) << seed;
  }
}

TEST(Mutation, RejectsOrReadsCorruptedTables) { expect_no_crash(read_as_csv, csv_seeds); }
TEST(Mutation, RejectsOrReadsCorruptedUaiFiles) { expect_no_crash(read_as_uai, uai_seeds); }

}  // namespace
}  // namespace manychain::test
