// The text of flags and command lines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace manychain::cli {

// "--time-limit" for the option "time_limit".
std::string to_flag(std::string_view option_name);

// Makes the library's messages name options as flags.
void set_command_line_spelling();

// Quotes the arguments for a POSIX shell, and appends `seed` unless they contain one.
std::string format_command_line(const std::vector<std::string>& arguments, std::uint64_t seed);

}  // namespace manychain::cli
