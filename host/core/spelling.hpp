// The names of options and commands in messages. The library names them as the C++ API does, and a front end
// installs its own spelling. Names are spelled when a message is built, so no text is rewritten afterwards.
#pragma once

#include <string>
#include <string_view>

namespace manychain {

// `name` is a field of the option structs, such as "time_limit" or "draws.chains". `value` may be empty.
std::string format_option(std::string_view name, std::string_view value = {});

// `name` is a function of the C++ API, such as "sample".
std::string format_command(std::string_view name);

struct Spelling {
  std::string (*format_option)(std::string_view name, std::string_view value);
  std::string (*format_command)(std::string_view name);
};

// Applies to the whole process, like setlocale. Call it before any other thread uses the library.
void set_spelling(const Spelling& spelling);

}  // namespace manychain
