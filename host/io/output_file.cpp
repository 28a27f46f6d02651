#include "host/io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "manychain/errors.hpp"

namespace manychain {
namespace {

namespace fs = std::filesystem;

constexpr const char* temporary_extension = ".manychain-part";

// Checks that the path is unused, since a process on another machine or in another container may have the
// same id.
fs::path choose_temporary_path(const fs::path& target) {
  static std::atomic<unsigned> temporary_count;
  for (std::error_code ignored;;) {
    fs::path path =
        fmt::format("{}.{}-{}{}", target.string(), getpid(), temporary_count++, temporary_extension);
    if (!fs::exists(fs::symlink_status(path, ignored))) return path;
  }
}

// A file named after its target and process id. The destructor removes it unless it has been renamed.
struct TemporaryFile {
  TemporaryFile(const fs::path& target, const std::string& name)
      : path(choose_temporary_path(target)), file(File::create_for(target, path, name)) {}
  ~TemporaryFile() { unlink(path.c_str()); }

  fs::path path;
  File file;
};

void remove_stale_temporary_files(const fs::path& target) {
  const std::string start = target.filename().string() + '.';
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(get_parent_directory(target), ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(start) || !name.ends_with(temporary_extension)) continue;
    const int process = std::atoi(name.c_str() + start.size());
    if (process > 0 && kill(process, 0) != 0 && errno == ESRCH) fs::remove(entry.path(), ignored);
  }
}

}  // namespace

void check_output_path(const std::string& path, const std::vector<std::string>& others) {
  std::error_code error;
  for (const std::string& other : others) {
    const bool is_same_name = !other.empty() && resolve_symlinks(other) == resolve_symlinks(path);
    if (is_same_name || fs::equivalent(path, other == "-" ? "/dev/stdin" : other, error))
      throw InputError(path + " is an input or another output, so it is not overwritten");
  }
  const fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status)) throw InputError(fmt::format("cannot write {}: {}", path, error.message()));
  if (!resolve_symlinks(path).has_filename() || (fs::exists(status) && !fs::is_regular_file(status)))
    throw InputError(fmt::format("cannot write '{}': it is not a file", path));
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0)
    throw InputError(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
}

OutputFile::OutputFile(const std::string& path, const std::vector<std::string>& inputs)
    : name_(path), path_(resolve_symlinks(path)) {
  check_output_path(path, inputs);
  try {
    const TemporaryFile trial(path_, name_);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  remove_stale_temporary_files(path_);
}

void OutputFile::write(const std::string& contents) const {
  write_with([&](File& file, const fs::path& /*path*/) { file.append(contents); });
}

void OutputFile::write_with(const std::function<void(File&, const fs::path&)>& fill) const {
  TemporaryFile temporary(path_, name_);
  fill(temporary.file, temporary.path);
  temporary.file.copy_permissions(path_);
  temporary.file.sync();
  fs::rename(temporary.path, path_);
  File(get_parent_directory(path_), O_RDONLY).sync();
}

}  // namespace manychain
