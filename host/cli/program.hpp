// Runs a command line: prints the result and returns the exit status.
#pragma once

#include <functional>

#include "host/api/request.hpp"

namespace manychain::cli {

// `adapt` may change the request before it is executed.
int run_program(const std::vector<std::string>& arguments,
                const std::function<void(api::Request&)>& adapt = {});

}  // namespace manychain::cli
