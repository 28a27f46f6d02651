// The processes of a run. Rank 0, the leader, alone tunes, runs the diagnostics and writes. The others only
// advance their chains.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace manychain {

// Every rank must make the same calls in the same order.
class Ranks {
 public:
  virtual ~Ranks() = default;

  // Every rank gets the leader's message.
  virtual void broadcast(std::string& message) = 0;

  // The leader gets every rank's message, in order, and the others get none.
  virtual std::vector<std::string> gather(std::string message) = 0;

  std::uint32_t index = 0;
  std::uint32_t count = 1;
  std::uint32_t index_on_machine = 0;
  std::uint32_t threads = 1;  // its fair share of the cores that it may use
};

}  // namespace manychain
