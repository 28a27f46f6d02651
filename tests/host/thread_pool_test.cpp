// The thread pool that CPU launches use.
#include "host/runtime/thread_pool.hpp"

#include <gtest/gtest.h>

namespace manychain::test {
namespace {

TEST(ThreadPool, VisitsEachItemOnceAndRecoversFromExceptions) {
  ThreadPool pool(4);
  for (std::size_t round = 0; round < 2000; ++round) {
    std::vector<int> visits(round % 9);
    const auto work = [&](const auto& claim) {
      for (std::size_t item = 0; claim(item);) {
        if (++visits[item] == 1 && item == 7) throw std::runtime_error("item 7");
      }
    };
    if (visits.size() > 7) {
      EXPECT_THROW(pool.distribute(visits.size(), work), std::runtime_error);
    } else {
      pool.distribute(visits.size(), work);
    }
    ASSERT_EQ(visits, std::vector<int>(visits.size(), 1));
  }
}

}  // namespace
}  // namespace manychain::test
