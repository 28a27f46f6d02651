#include "host/output/npz.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <minizip/zip.h>

#include <system_error>
#include <utility>

#include "host/core/digest.hpp"
#include "host/core/unicode.hpp"

namespace manychain {

NpzWriter::NpzWriter(const std::filesystem::path& path, std::string name)
    : name_(std::move(name)), archive_(zipOpen64(path.c_str(), APPEND_STATUS_CREATE)) {
  require(archive_ != nullptr);
}

NpzWriter::~NpzWriter() {
  if (archive_ != nullptr) zipClose(archive_, nullptr);
}

// Version 1.0 of numpy.lib.format. Opening an entry closes the one before.
void NpzWriter::begin_array(const std::string& name, const std::string& type,
                            const std::vector<std::size_t>& shape) {
  constexpr std::size_t alignment = 64;
  constexpr int stored = 0;
  constexpr int use_zip64 = 1;
  const zip_fileinfo earliest{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  require(zipOpenNewFileInZip64(archive_, (name + ".npy").c_str(), &earliest, nullptr, 0, nullptr, 0, nullptr,
                                stored, 0, use_zip64) == ZIP_OK);
  std::string start("\x93NUMPY\x01\x00", 8);
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},)}}", type, fmt::join(shape, ", "));
  header.append(alignment - 1 - (start.size() + 2 + header.size()) % alignment, ' ') += '\n';
  const auto length = static_cast<std::uint16_t>(header.size());
  append(start.append(view_bytes(std::span(&length, 1))) + header);
}

void NpzWriter::append(std::string_view bytes) {
  require(zipWriteInFileInZip(archive_, bytes.data(), static_cast<unsigned>(bytes.size())) == ZIP_OK);
}

void NpzWriter::add_strings(const std::string& name, const std::vector<std::string>& texts) {
  std::size_t max_length = 1;
  for (const std::string& text : texts) max_length = std::max(max_length, decode_code_points(text).size());
  begin_array(name, fmt::format("<U{}", max_length), {texts.size()});
  for (const std::string& text : texts) {
    auto characters = decode_code_points(text);
    characters.resize(max_length);
    append(view_bytes(std::span(characters)));
  }
}

void NpzWriter::finish() { require(zipClose(std::exchange(archive_, nullptr), nullptr) == ZIP_OK); }

void NpzWriter::require(bool condition) const {
  const int error = errno;
  if (!condition) throw std::system_error(error, std::generic_category(), "cannot write " + name_);
}

}  // namespace manychain
