#include "host/cli/command_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "host/core/spelling.hpp"

namespace manychain::cli {
namespace {

std::string quote_shell_argument(const std::string& argument) {
  const auto is_shell_safe = [](unsigned char character) {
    return std::isalnum(character) != 0 ||
           std::string_view("-_./,:=+").contains(static_cast<char>(character));
  };
  if (!argument.empty() && argument.front() != '=' && std::ranges::all_of(argument, is_shell_safe))
    return argument;
  std::string quoted = "'";
  for (const char character : argument)
    quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
  return quoted + '\'';
}

}  // namespace

std::string to_flag(std::string_view option_name) {
  std::string flag = fmt::format("--{}", option_name);
  std::ranges::replace_if(flag, [](char character) { return character == '_' || character == '.'; }, '-');
  return flag;
}

void set_command_line_spelling() {
  set_spelling({[](std::string_view name, std::string_view value) {
                  return value.empty() ? to_flag(name) : fmt::format("{} {}", to_flag(name), value);
                },
                [](std::string_view name) { return fmt::format("'manychain {}'", name); }});
}

std::string format_command_line(const std::vector<std::string>& arguments, std::uint64_t seed) {
  std::string command = "manychain";
  for (const std::string& argument : arguments) command += ' ' + quote_shell_argument(argument);
  const auto is_seed_flag = [](const std::string& argument) {
    return argument == "--seed" || argument.starts_with("--seed=");
  };
  return std::ranges::any_of(arguments, is_seed_flag) ? command : command + " --seed " + std::to_string(seed);
}

}  // namespace manychain::cli
