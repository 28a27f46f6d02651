// Whole runs of several kinds, reduced to text that is equal only if their results are.
#pragma once

#include <functional>

#include "manychain/manychain.hpp"

namespace manychain::test {

using Adjust = std::function<void(RunOptions&)>;

struct EndToEndRun {
  std::string name;
  ModelPointer model;
  std::variant<SampleOptions, CompareOptions> options;

  // Every number but the times, and a digest of any draws. Throws Interrupted if the result is partial.
  std::string outcome(const Adjust& adjust = [](RunOptions& /*options*/) {}) const;
};

// Between them they tune, lengthen, pick few chains from many, weigh, keep draws and compare.
std::vector<EndToEndRun> make_end_to_end_runs();

std::vector<double> flatten_draws(const Draws& draws);

}  // namespace manychain::test
