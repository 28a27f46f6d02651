// Parses the command line into a request.
#pragma once

#include "host/api/request.hpp"
#include "manychain/report.hpp"

namespace manychain::cli {

struct CommandLine {
  api::Request request;
  Format format = Format::table;
};

// Returns nothing if the arguments ask for the help or the version, which is then written to `help`. Throws
// InputError.
std::optional<CommandLine> parse_command_line(const std::vector<std::string>& arguments, std::ostream& help);

}  // namespace manychain::cli
