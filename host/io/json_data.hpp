// Data for a user's model, from JSON as Stan reads it.
#pragma once

#include "manychain/models.hpp"

namespace manychain {

struct NamedData {
  std::string source;
  ModelData arrays;
  std::map<std::string, std::string> errors{};  // for entries that are not numeric arrays; reported on use
};

// Throws InputError.
NamedData parse_json_data(const std::string& text, const std::string& source);

}  // namespace manychain
