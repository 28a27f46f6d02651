// Passes arbitrary bytes to the readers. A reader may reject them, and any result must satisfy its
// invariants.
#pragma once

#include <string>

namespace manychain::test {

// The first byte selects the reader and its options. Both functions throw std::logic_error if an invariant
// fails, and return whether the input was accepted.
bool read_as_csv(const std::string& bytes);

// A model, and evidence after a '|'.
bool read_as_uai(const std::string& bytes);

}  // namespace manychain::test
