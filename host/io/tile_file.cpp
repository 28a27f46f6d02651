#include "host/io/tile_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "host/core/digest.hpp"
#include "host/io/checkpoint_files.hpp"
#include "host/io/output_file.hpp"

namespace manychain {
namespace {

constexpr std::size_t checksum_block_bytes = 4096;

}  // namespace

TileFile::TileFile(const std::optional<std::string>& checkpoint, std::optional<std::string> directory)
    : directory_(std::move(directory)) {
  if (!checkpoint) return;
  checkpoint_ = resolve_symlinks(*checkpoint);
  check_output_path(get_spool_path(*checkpoint), {*checkpoint});
  spool_path_ = resolve_symlinks(get_spool_path(*checkpoint));
}

void TileFile::create() {
  if (!checkpoint_) {
    file_.emplace(directory_ ? File::create_scratch(*directory_) : File::create_in_memory());
    return;
  }
  // A new inode, since the result of an earlier run may still read its draws from the old one.
  std::filesystem::remove(spool_path_);
  file_.emplace(File::create_for(*checkpoint_, spool_path_));
  file_->copy_permissions(*checkpoint_);
}

void TileFile::add_block_checksums(std::string_view tile) {
  std::vector<std::uint32_t>& checksums = block_checksums_.emplace_back();
  checksums.reserve(tile.size() / checksum_block_bytes + 1);
  for (std::size_t offset = 0; offset < tile.size(); offset += checksum_block_bytes)
    checksums.push_back(compute_checksum(tile.substr(offset, checksum_block_bytes)));
}

void TileFile::append(std::string_view tile) {
  if (!file_) create();
  tile_bytes_ = tile.size();
  file_->write_at(first_byte_ + digests_.size() * tile_bytes_, tile);
  digests_.push_back(digest(tile));
  add_block_checksums(tile);
}

void TileFile::read(std::size_t tile, std::size_t offset, std::span<std::byte> bytes) const {
  if (bytes.empty()) return;
  const std::size_t first_block = offset / checksum_block_bytes;
  const std::size_t end_block = (offset + bytes.size() - 1) / checksum_block_bytes + 1;
  const std::size_t begin = first_block * checksum_block_bytes;
  const std::string blocks = file_->read(first_byte_ + tile * tile_bytes_ + begin,
                                         std::min(end_block * checksum_block_bytes, tile_bytes_) - begin);
  for (std::size_t block = first_block; block < end_block; ++block) {
    const std::string_view actual =
        std::string_view(blocks).substr(block * checksum_block_bytes - begin, checksum_block_bytes);
    if (compute_checksum(actual) != block_checksums_[tile][block])
      throw std::runtime_error(
          fmt::format("the draws in {} have changed since they were written", file_->get_name()));
  }
  std::memcpy(bytes.data(), &blocks[offset - begin], bytes.size());
}

void TileFile::clear() {
  if (checkpoint_) first_byte_ += digests_.size() * tile_bytes_;
  digests_.clear();
  block_checksums_.clear();
}

void TileFile::open_and_verify() {
  const std::string subject = "its draws, " + spool_path_.string();
  if (!exists(spool_path_)) throw ArchiveError(subject + ", are missing");
  file_.emplace(spool_path_, O_RDWR);
  for (std::size_t offset = first_byte_; const std::string& expected : digests_) {
    const std::string tile = offset + tile_bytes_ <= file_->size() ? file_->read(offset, tile_bytes_) : "";
    if (digest(tile) != expected) throw ArchiveError(subject + ", are changed or truncated");
    add_block_checksums(tile);
    offset += tile_bytes_;
  }
}

void TileFile::serialize(Archive& archive, std::size_t tile_bytes) {
  tile_bytes_ = tile_bytes;
  archive("offset", first_byte_);
  archive("digests", digests_);
  if (digests_.empty()) return;
  if (archive.is_reading()) open_and_verify();
  file_->copy_permissions(*checkpoint_);
  if (!archive.is_reading()) file_->sync();
}

}  // namespace manychain
