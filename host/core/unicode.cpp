#include "host/core/unicode.hpp"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>
#include <numeric>

namespace manychain {
namespace {

std::optional<std::string> map_unicode(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), static_cast<utf8proc_ssize_t>(text.size()),
      &bytes, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, decltype(&std::free)> owner(bytes, &std::free);
  if (size < 0) return std::nullopt;
  return std::string(reinterpret_cast<const char*>(bytes), size);
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::accumulate(text.begin(), text.end(), 0U,
                         [](unsigned all, unsigned char character) { return all | character; }) < 0x80;
}

std::optional<std::string> normalize_nfc(std::string_view text) { return map_unicode(text, 0); }

std::string make_spelling_key(std::string_view text) {
  std::string key = map_unicode(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE | UTF8PROC_LUMP)
                        .value_or(std::string(text));
  std::erase_if(key, [](unsigned char character) { return character <= ' '; });
  return key;
}

std::u32string decode_code_points(std::string_view text) {
  std::u32string points;
  while (!text.empty()) {
    utf8proc_int32_t point = 0;
    const utf8proc_ssize_t byte_count =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &point);
    points += byte_count > 0 ? static_cast<char32_t>(point) : U'\uFFFD';
    text.remove_prefix(byte_count > 0 ? byte_count : 1);
  }
  return points;
}

}  // namespace manychain
