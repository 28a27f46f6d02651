// Finds and opens modules. The built-in ones are in the directory `manychain` beside this library.
#pragma once

#include <filesystem>
#include <string>

#include "kernels/launch/module.hpp"

namespace manychain {

std::filesystem::path get_module_directory();
std::filesystem::path get_built_in_module_path(const std::string& name);

// The address of `symbol` in the module, which stays loaded for the life of the process.
void* find_module_symbol(const std::filesystem::path& path, const char* symbol);

kernels::Module open_module(const std::filesystem::path& path);

}  // namespace manychain
