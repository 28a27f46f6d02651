#include "host/compiler/module_cache.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sstream>

#include "host/compiler/process.hpp"
#include "host/core/digest.hpp"
#include "host/io/output_file.hpp"

namespace manychain {
namespace {

namespace fs = std::filesystem;

// Installed headers are numerous and rarely edited, so their size and mtime replace a digest of their text.
std::string compute_fingerprint(const fs::path& header, bool is_installed) {
  if (!is_installed) return digest(read_file_bytes(header).value_or("no file"));
  struct stat status{};
  stat(header.c_str(), &status);
  return fmt::format("{} {}.{};", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

fs::path get_cache_directory() {
  for (const auto& [variable, subdirectory] :
       {std::pair{"MANYCHAIN_CACHE", ""}, {"XDG_CACHE_HOME", "manychain"}, {"HOME", ".cache/manychain"}}) {
    const char* const value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::absolute(value) / subdirectory;
  }
  throw std::runtime_error(
      "there is no home directory for compiled models; name a directory in MANYCHAIN_CACHE");
}

fs::path get_header_list_path(const std::string& source_key) {
  return get_cache_directory() / (source_key + ".headers");
}

// The directory holds executable code, so it is created with owner-only permissions.
void create_cache_directory(const fs::path& directory) {
  std::error_code error;
  if (fs::create_directories(directory, error)) fs::permissions(directory, fs::perms::owner_all, error);
  if (error || access(directory.c_str(), W_OK) != 0)
    throw std::runtime_error(fmt::format(
        "cannot write compiled models to {}; name another directory in MANYCHAIN_CACHE", directory.string()));
}

}  // namespace

// The included headers are known only after compilation, so their list is cached too.
fs::path get_cached_module(const ModuleRecipe& recipe, const Device& device,
                           const std::function<void()>& before_compiling) {
  const ModuleBuild build(recipe, device);
  const fs::path directory = get_cache_directory();
  const std::string source_key = digest(build.get_identity());
  const fs::path header_list = get_header_list_path(source_key);
  const auto get_module_path = [&](const std::string& headers) {
    std::string key = source_key + headers;
    std::istringstream lines(headers);
    for (std::string header; std::getline(lines, header);)
      key += compute_fingerprint(build.resolve(header), header.starts_with("include/"));
    return directory / (digest(key) + ".so");
  };
  const auto find_module_path = [&] { return get_module_path(read_file_bytes(header_list).value_or("")); };

  std::error_code ignored;
  if (fs::path cached_path = find_module_path(); fs::exists(cached_path, ignored)) return cached_path;
  create_cache_directory(directory);
  if (before_compiling) before_compiling();
  const FileLock lock(directory / (source_key + ".lock"));
  if (fs::path cached_path = find_module_path(); fs::exists(cached_path)) return cached_path;
  const ModuleBuild::Output output = build.run();
  const std::string headers = fmt::format("{}", fmt::join(output.headers, "\n"));
  fs::path built_path = get_module_path(headers);
  OutputFile(built_path).write(output.module);
  OutputFile(header_list).write(headers);
  return built_path;
}

std::string compute_user_code_digest(const ModuleRecipe& recipe, const Device& device) {
  const ModuleBuild build(recipe, device);
  Digest code_digest;
  for (const std::optional<UserSource>& source : {recipe.model, recipe.kernel})
    code_digest.add(source ? source->text : "");
  const fs::path header_list = get_header_list_path(digest(build.get_identity()));
  if (!fs::exists(header_list)) get_cached_module(recipe, device);
  std::istringstream lines(read_file_bytes(header_list).value_or(""));
  for (std::string header; std::getline(lines, header);) {
    if (!header.starts_with("include/")) code_digest.add(compute_fingerprint(build.resolve(header), false));
  }
  return code_digest.hex();
}

}  // namespace manychain
