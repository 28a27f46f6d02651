// Process, temporary directory and file lock utilities for running a compiler.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace manychain {

// Searches PATH, unless `name` contains a slash.
std::optional<std::filesystem::path> find_program(const std::string& name);

// Runs `program` without a shell, redirecting stdout and stderr to the file `log` in `directory`. Returns
// whether it succeeded.
bool run_program(const std::filesystem::path& program, std::vector<std::string> arguments,
                 const std::filesystem::path& directory, const char* log);

// Returns nullopt if the file cannot be opened.
std::optional<std::string> read_file_bytes(const std::filesystem::path& path);

class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The constructor blocks until no other process or thread holds a lock on `path`.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& path);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  int descriptor_;
};

}  // namespace manychain
