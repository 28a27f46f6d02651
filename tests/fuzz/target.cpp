// A libFuzzer target for the reader MANYCHAIN_FUZZED. It writes its seeds into the directory given as the
// last argument.
#include <cstdint>
#include <filesystem>
#include <fstream>

#include "tests/fuzz/readers.hpp"
#include "tests/fuzz/seeds.hpp"

using namespace manychain::test;

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names these
extern "C" int LLVMFuzzerInitialize(const int* argument_count, char*** arguments) {
  const std::filesystem::path corpus = (*arguments)[*argument_count - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  for (int index = 0; const std::string& seed : MANYCHAIN_SEEDS)
    std::ofstream(corpus / ("seed-" + std::to_string(index++))) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  MANYCHAIN_FUZZED({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
