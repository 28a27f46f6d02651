#include "host/runtime/module_loader.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

namespace manychain {

std::filesystem::path get_module_directory() {
  static const std::filesystem::path directory = [] {
    Dl_info library{};
    if (dladdr(reinterpret_cast<void*>(&get_built_in_module_path), &library) == 0)
      throw std::runtime_error("cannot determine the path of the manychain library");
    return std::filesystem::absolute(library.dli_fname).parent_path() / "manychain";
  }();
  return directory;
}

std::filesystem::path get_built_in_module_path(const std::string& name) {
  return get_module_directory() / (name + ".so");
}

void* find_module_symbol(const std::filesystem::path& path, const char* symbol) {
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const address = module == nullptr ? nullptr : dlsym(module, symbol);
  if (address == nullptr) throw std::runtime_error(fmt::format("cannot load a module: {}", dlerror()));
  return address;
}

kernels::Module open_module(const std::filesystem::path& path) {
  return *reinterpret_cast<decltype(&manychain_module)>(find_module_symbol(path, "manychain_module"))();
}

}  // namespace manychain
