// Tiles of equal size in a file. Every byte that is read back is checked against a digest of what was
// written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/io/archive.hpp"
#include "host/io/file.hpp"

namespace manychain {

class TileFile {
 public:
  // With a checkpoint the file is its spool. Otherwise it is anonymous: in `directory`, or else in memory.
  TileFile(const std::optional<std::string>& checkpoint, std::optional<std::string> directory);

  std::size_t get_tile_count() const { return digests_.size(); }
  void append(std::string_view tile);

  // Throws std::runtime_error if the bytes have changed. Several threads may call it at once.
  void read(std::size_t tile, std::size_t offset, std::span<std::byte> bytes) const;

  // Discards the tiles. In a spool their bytes stay, since the last checkpoint may need them.
  void clear();

  // Only the tiles' offset and digests go into the archive. Reading it verifies the whole spool.
  void serialize(Archive& archive, std::size_t tile_bytes);

 private:
  void create();
  void open_and_verify();
  void add_block_checksums(std::string_view tile);

  std::optional<std::filesystem::path> checkpoint_;
  std::filesystem::path spool_path_;
  std::optional<std::string> directory_;
  std::optional<File> file_;
  std::size_t tile_bytes_ = 0;
  std::uint64_t first_byte_ = 0;
  std::vector<std::string> digests_;
  // As [tile][block]. A read takes a few KB from every tile, so checking it by digests_ would be quadratic.
  std::vector<std::vector<std::uint32_t>> block_checksums_;
};

}  // namespace manychain
