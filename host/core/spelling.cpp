#include "host/core/spelling.hpp"

#include <fmt/format.h>

namespace manychain {
namespace {

constinit Spelling installed_spelling{
    [](std::string_view name, std::string_view value) {
      return value.empty() ? std::string(name) : fmt::format("{} = {}", name, value);
    },
    [](std::string_view name) { return fmt::format("manychain::{}", name); }};

}  // namespace

std::string format_option(std::string_view name, std::string_view value) {
  return installed_spelling.format_option(name, value);
}

std::string format_command(std::string_view name) { return installed_spelling.format_command(name); }

void set_spelling(const Spelling& spelling) { installed_spelling = spelling; }

}  // namespace manychain
