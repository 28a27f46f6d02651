// Unicode normalization, through utf8proc.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace manychain {

bool is_ascii(std::string_view text);

// Returns the NFC form of `text`, or nullopt if it is not UTF-8.
std::optional<std::string> normalize_nfc(std::string_view text);

// Returns a key that ignores letter case, width, spaces and invisible characters.
std::string make_spelling_key(std::string_view text);

// Bytes that are not UTF-8 become U+FFFD.
std::u32string decode_code_points(std::string_view text);

}  // namespace manychain
