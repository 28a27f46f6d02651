// XXH3 digests. They detect accidental changes and are not cryptographic.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace manychain {

template <class T>
std::string_view view_bytes(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

class Digest {
 public:
  static constexpr std::size_t digits = 32;

  Digest();

  Digest& add(std::string_view bytes);

  template <class T>
  Digest& add_all(const std::vector<T>& numbers) {
    return add(std::to_string(numbers.size()) + ':').add(view_bytes(std::span(numbers)));
  }

  std::string hex() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// For many small blocks, whose full digests would take too much memory.
std::uint32_t compute_checksum(std::string_view bytes);

inline std::string digest(std::string_view bytes) { return Digest().add(bytes).hex(); }

}  // namespace manychain
