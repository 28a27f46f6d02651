// Errors at the boundary between a module and the host, which no exception may cross.
#pragma once

#include <array>
#include <cstdio>
#include <exception>

namespace manychain::kernels {

// Null on success; otherwise a message that stays valid until the thread's next call.
using ErrorMessage = const char*;

template <class Work>
ErrorMessage capture_error(Work work) {
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    // No std::string: a user's newer compiler would then need a newer libstdc++ than the program has loaded.
    static thread_local std::array<char, 1024> message;
    std::snprintf(message.data(), message.size(), "%s", error.what());
    return message.data();
  }
}

}  // namespace manychain::kernels
