// The cache of modules compiled from user headers.
#pragma once

#include <functional>

#include "host/compiler/compiler.hpp"

namespace manychain {

// Compiles the module unless the cache has one with the same sources, headers, compiler and flags. Safe for
// concurrent processes.
std::filesystem::path get_cached_module(const ModuleRecipe& recipe, const Device& device,
                                        const std::function<void()>& before_compiling = {});

// Digests the module's user headers and the headers that they include. Compiles the module if it has never
// been compiled.
std::string compute_user_code_digest(const ModuleRecipe& recipe, const Device& device);

}  // namespace manychain
