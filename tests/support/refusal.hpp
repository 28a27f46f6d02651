// Assertions on the error messages for invalid input.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "manychain/errors.hpp"

namespace manychain::test {

using testing::HasSubstr;

// Returns the message of the InputError that `action` throws.
template <class Action>
std::string get_input_error(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no InputError was thrown";
}

}  // namespace manychain::test
