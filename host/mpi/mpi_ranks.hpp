// The ranks of an MPI job. MPI's default handler ends the whole job on any error, and so does std::terminate.
#pragma once

#include "host/runtime/ranks.hpp"

namespace manychain {

class MpiRanks final : public Ranks {
 public:
  MpiRanks();
  ~MpiRanks() override;
  MpiRanks(const MpiRanks&) = delete;
  MpiRanks& operator=(const MpiRanks&) = delete;

  // An exception in the middle of an exchange would leave the other ranks waiting.
  void broadcast(std::string& message) noexcept override;
  std::vector<std::string> gather(std::string message) noexcept override;

 private:
  void divide_node_resources();
};

}  // namespace manychain
