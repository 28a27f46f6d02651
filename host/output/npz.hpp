// NumPy's .npz: a zip archive of .npy arrays, uncompressed and the same bytes at any time.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace manychain {

// Each call throws std::system_error with the name.
class NpzWriter {
 public:
  NpzWriter(const std::filesystem::path& path, std::string name);
  ~NpzWriter();
  NpzWriter(const NpzWriter&) = delete;
  NpzWriter& operator=(const NpzWriter&) = delete;

  // `type` is NumPy's, such as "<f8". The values follow through append, with the last index fastest.
  void begin_array(const std::string& name, const std::string& type, const std::vector<std::size_t>& shape);
  void append(std::string_view bytes);

  void add_strings(const std::string& name, const std::vector<std::string>& texts);
  void finish();

 private:
  void require(bool condition) const;

  std::string name_;
  void* archive_;
};

}  // namespace manychain
