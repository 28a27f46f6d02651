// Maps the names of a model's data and parameters to their offsets. The order of the requests cannot be used
// instead: in f(m.real("a"), m.real("b")), g++ evaluates b first and nvcc evaluates a first.
#pragma once

#include <cstdint>

#include "kernels/exec/unrolled.hpp"

namespace manychain::kernels {

enum class EntryKind { reals, integers, indices, parameter };

// FNV-1a. Compilers constant-fold the unrolled part for a string literal.
MANYCHAIN_INLINE std::uint64_t compute_key(EntryKind kind, const char* name) {
  std::uint64_t key = 0xCBF29CE484222325;
  const auto mix = [&](auto byte) { key = (key ^ static_cast<unsigned char>(byte)) * 0x100000001B3; };
  mix(kind);
  unrolled<16>([&](int /*index*/) {
    if (*name != 0) mix(*name++);
  });
  while (*name != 0) mix(*name++);
  return key;
}

struct DirectoryEntry {
  std::uint64_t key = 0;
  std::uint32_t first = 0;                  // index of the first data value or unconstrained coordinate
  std::uint32_t first_parameter_index = 0;  // among the parameters' values
};

// A hash table with linear probing. `size` is a power of two, and at least one entry is empty.
struct Directory {
  const DirectoryEntry* entries;
  std::uint32_t size;

  MANYCHAIN_INLINE std::uint32_t find_slot(std::uint64_t key) const {
    auto slot = static_cast<std::uint32_t>(key) & (size - 1);
    while (entries[slot].key != key && entries[slot].key != 0) slot = (slot + 1) & (size - 1);
    return slot;
  }

  MANYCHAIN_INLINE const DirectoryEntry& find(EntryKind kind, const char* name) const {
    return entries[find_slot(compute_key(kind, name))];
  }
};

}  // namespace manychain::kernels
