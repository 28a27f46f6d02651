// The errors that a caller can handle. Any other failure is a std::runtime_error.
#pragma once

#include <stdexcept>
#include <string>

namespace manychain {

// A bad file or option. The message names the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A user's header that fails to compile. The message has several lines.
class CompileError : public InputError {
 public:
  using InputError::InputError;
};

// A run was told to stop before it had any estimates.
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(const std::string& message = "interrupted") : std::runtime_error(message) {}
};

}  // namespace manychain
