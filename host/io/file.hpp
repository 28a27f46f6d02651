// An open file. Each operation completes, or throws std::system_error with the file's name.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <span>
#include <string>

namespace manychain {

// Occupies whichever of descriptors 0 to 2 are closed, so that no file opened later receives printed text.
// Reads and writes on them still fail with EBADF, and child processes still find them closed.
void reserve_standard_descriptors();

class File {
 public:
  // `flags` are those of open(2). Messages use `name` if it is not empty.
  File(const std::filesystem::path& path, int flags, std::string name = "", mode_t mode = 0666);

  // Creates `path` for data of the file `target`. If `target` exists, the new file is private until
  // copy_permissions.
  static File create_for(const std::filesystem::path& target, const std::filesystem::path& path,
                         std::string name = "");

  // The file is unlinked, so it is deleted when the process exits.
  static File create_scratch(const std::filesystem::path& directory);
  static File create_in_memory();

  File(File&& other) noexcept;
  ~File();

  std::size_t size() const;
  void read_at(std::size_t offset, std::span<std::byte> bytes) const;
  std::string read(std::size_t offset, std::size_t count) const;
  void write_at(std::size_t offset, std::string_view bytes) const;
  void append(std::string_view bytes);
  void sync() const;
  const std::string& get_name() const { return name_; }
  bool has_path(const std::filesystem::path& path) const;

  // Copies the mode, ACL, group and owner as far as the user and the file system allow, and never grants
  // wider access than `source` does. Does nothing if `source` does not exist.
  void copy_permissions(const std::filesystem::path& source) const;

  // Holds an exclusive flock(2) until the file is closed. Returns false only if another open file holds one.
  bool try_lock() const;

 private:
  File(int descriptor, std::string name);
  [[noreturn]] void throw_system_error(const char* action) const;

  int descriptor_;
  std::string name_;
  std::size_t appended_ = 0;
};

// The absolute path of the file that open(2) would create or open, even through a dangling symlink.
std::filesystem::path resolve_symlinks(const std::filesystem::path& path);

// The directory that holds the file, after resolving symlinks.
std::filesystem::path get_parent_directory(const std::filesystem::path& path);

}  // namespace manychain
