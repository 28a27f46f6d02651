// Prints the float operations per second of all cores when they do nothing but multiply-adds.
#include <algorithm>
#include <array>
#include <iostream>

#include "host/core/monitor.hpp"
#include "host/runtime/discovery.hpp"

namespace {

#if defined(__AVX512F__)
constexpr int lanes = 16;
#elif defined(__AVX__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
using Floats [[gnu::vector_size(4 * lanes)]] = float;

constexpr int independent_sums = 12;
constexpr int rounds = 2'000'000;
volatile float unknown = 0.5F;

void multiply_and_add() {
  std::array<Floats, independent_sums> sums{};
  for (Floats& sum : sums) sum += +unknown;
  const Floats factor = sums[0];
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Floats& sum : sums) sum = sum * factor + factor;
  }
  for (const Floats& sum : sums) [[maybe_unused]]
    const volatile Floats kept = sum;
}

}  // namespace

int main() {
  const auto workers = manychain::open_cpu({}, {}).workers;
  const std::size_t tasks = std::size_t{8} * manychain::count_available_cores();
  double least_seconds = manychain::infinity;
  for (int trial = 0; trial < 40; ++trial) {
    const manychain::Stopwatch stopwatch;
    workers->for_each(tasks, 1, [](std::size_t /*task*/) { multiply_and_add(); });
    least_seconds = std::min(least_seconds, stopwatch.seconds());
  }
  std::cout << 2.0 * lanes * independent_sums * rounds * static_cast<double>(tasks) / least_seconds << '\n';
}
