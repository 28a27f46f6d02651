#include "host/driver/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "host/core/digest.hpp"
#include "host/driver/checkpoint_migration.hpp"

namespace manychain {
namespace {

using namespace std::string_view_literals;

// Every format begins with `signature`, `format_label` and its 4-byte number, and ends with the checksum, so
// that any release can report the format of a file that it cannot open.
constexpr std::string_view signature = "manychain checkpoint\n";
constexpr std::string_view format_label = "format\0\4\0\0\0\0\0\0\0"sv;
constexpr std::uint32_t current_format = 2;
constexpr std::size_t header_bytes = signature.size() + format_label.size() + sizeof current_format;

// A kill loses at most a tenth of the run, and saving takes at most a twentieth of it.
double get_default_interval(double elapsed_seconds, double save_seconds) {
  return std::max(std::clamp(elapsed_seconds / 10, 0.5, 60.0), 20 * save_seconds);
}

bool has_valid_checksum(const File& file) {
  constexpr std::size_t block_bytes = 1 << 20;
  if (file.size() < header_bytes + Digest::digits) return false;
  const std::size_t end = file.size() - Digest::digits;
  Digest checksum;
  for (std::size_t offset = 0; offset < end; offset += block_bytes)
    checksum.add(file.read(offset, std::min(block_bytes, end - offset)));
  return checksum.hex() == file.read(end, Digest::digits);
}

}  // namespace

Checkpoint::Checkpoint(const RunOptions& options, Archive::Serializer serializer)
    : path_(options.checkpoint.value_or("")),
      interval_(options.checkpoint_every),
      save_request_(options.save_request),
      serializer_(std::move(serializer)) {
  if (!options.checkpoint) return;
  if (options.checkpoint_lock == nullptr) lock_.emplace(path_);
  file_.emplace(path_);
  has_file_ = std::filesystem::exists(path_);
}

bool Checkpoint::read(const Archive::Serializer& serializer) const {
  if (!has_file_) return false;
  const File file(path_, O_RDONLY);
  if (file.read(0, std::min(file.size(), signature.size())) != signature)
    throw_input_error(file.size() == 0 ? "is empty" : "is not a checkpoint, or its start is damaged");
  if (!has_valid_checksum(file)) throw_input_error("is damaged or truncated: its checksum is wrong");
  std::uint32_t format = 0;
  file.read_at(header_bytes - sizeof format, std::as_writable_bytes(std::span(&format, 1)));
  if (format < 1 || format > current_format)
    throw_input_error(fmt::format("has format {}, which needs a later release of manychain", format));
  const ByteSource body{file.size() - header_bytes - Digest::digits,
                        [&](std::size_t offset, std::span<std::byte> destination) {
                          file.read_at(header_bytes + offset, destination);
                        }};
  try {
    Archive::read(format == 1 ? migrate_format_1(body) : body, serializer);
  } catch (const ArchiveError& error) {
    throw_input_error(fmt::format("is damaged: {}", error.what()));
  } catch (const CheckpointMismatch& mismatch) {
    throw_input_error(mismatch.what());
  }
  return true;
}

void Checkpoint::note_progress() {
  has_progress_ = true;
  const bool is_requested = save_request_ != nullptr && save_request_->exchange(false);
  if (file_ && (is_requested || stopwatch_.seconds() >= next_save_time_)) save();
}

void Checkpoint::save() {
  if (!file_ || is_closed_ || !has_progress_) return;
  const double start_time = stopwatch_.seconds();
  file_->write_with([&](File& file, const std::filesystem::path& /*path*/) {
    Digest checksum;
    const auto append = [&](std::string_view bytes) {
      checksum.add(bytes);
      file.append(bytes);
    };
    append(signature);
    append(format_label);
    append(view_bytes(std::span(&current_format, 1)));
    Archive::write(append, serializer_);
    file.append(checksum.hex());
  });
  const double now = stopwatch_.seconds();
  next_save_time_ = now + interval_.value_or(get_default_interval(now, now - start_time));
  has_file_ = true;
  has_progress_ = false;
}

void Checkpoint::save_last() {
  save();
  is_closed_ = true;
}

void Checkpoint::throw_input_error(const std::string& cause) const {
  throw InputError(fmt::format("the checkpoint {} {}. It is left as it is; name another file to start afresh",
                               path_, cause));
}

}  // namespace manychain
