// A user's model.
#pragma once

#include <functional>

#include "host/compiler/compiler.hpp"
#include "host/io/json_data.hpp"
#include "manychain/options.hpp"

namespace manychain {

using ModuleFinder = std::function<std::filesystem::path(const ModuleRecipe&, const Device&)>;

ModelPointer load_user_model(UserSource header, const NamedData& data, const OwnModelOptions& options,
                             ModuleFinder find_module);

}  // namespace manychain
