// Facts and warnings about how an input was read.
#pragma once

#include "manychain/results.hpp"

namespace manychain {

struct InputNotes {
  std::vector<ModelFact> facts{};
  std::vector<std::string> warnings{};
};

}  // namespace manychain
