// Builds a module from users' headers.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "host/runtime/device.hpp"

namespace manychain {

// A header's path, and its text at the time of reading.
struct UserSource {
  std::filesystem::path path;
  std::string text;

  // Throws InputError.
  static UserSource read(const std::string& path);
};

struct ModuleRecipe {
  std::string model_template;
  std::string model_header;
  std::optional<UserSource> model{};
  std::optional<UserSource> kernel{};
  bool is_double_only = false;
  kernels::SamplerSet sampler_set = kernels::SamplerSet::standard;  // of a user's model
};

// Whether a compiler for the device can be found.
bool can_compile_for(const Device& device);

// A build refers to files only by fixed relative paths, through symlinks in a temporary directory. No
// user-supplied path reaches a shell, including the one that nvcc starts.
class ModuleBuild {
 public:
  // Throws std::runtime_error if there is no compiler.
  ModuleBuild(const ModuleRecipe& recipe, const Device& device);

  // Serializes all inputs of the module except its included headers.
  std::string get_identity() const;

  // Maps a header name returned by `run` to its path.
  std::filesystem::path resolve(const std::string& header) const;

  struct Output {
    std::string module;  // the bytes of the shared library
    std::vector<std::string> headers;
  };

  // Throws CompileError with the compiler's first error, or std::runtime_error if nvcc itself does not work.
  Output run() const;

 private:
  std::string make_main_source() const;

  // Writes the module and the compiler log to `directory`. Returns whether compilation succeeded.
  bool compile(const std::filesystem::path& directory, const std::string& source,
               const std::optional<std::string>& extra_flag = {}) const;

  // Returns the flag that makes nvcc compile an empty file, or nullopt if none is needed. Throws if no flag
  // works.
  std::optional<std::string> find_host_compiler_flag() const;

  const ModuleRecipe& recipe_;
  bool is_cuda_;
  std::string device_name_;
  std::filesystem::path compiler_;
  std::vector<std::string> flags_;
  std::vector<std::pair<std::string, std::filesystem::path>> links_;  // symlinks in the build directory
};

}  // namespace manychain
