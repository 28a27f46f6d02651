// An output file that is replaced atomically.
#pragma once

#include <functional>
#include <vector>

#include "host/io/file.hpp"

namespace manychain {

// Throws InputError if the path is one of `others`, or exists and is not a writable regular file. Creates
// nothing.
void check_output_path(const std::string& path, const std::vector<std::string>& others = {});

// Writes through any symlink, and keeps the permissions of an existing file.
class OutputFile {
 public:
  // Throws InputError if `path` cannot be written or is one of `inputs`.
  explicit OutputFile(const std::string& path, const std::vector<std::string>& inputs = {});

  // Both replace the file, or throw and leave it unchanged. `fill` receives an empty temporary file and its
  // path.
  void write(const std::string& contents) const;
  void write_with(const std::function<void(File&, const std::filesystem::path&)>& fill) const;

 private:
  std::string name_;
  std::filesystem::path path_;
};

}  // namespace manychain
