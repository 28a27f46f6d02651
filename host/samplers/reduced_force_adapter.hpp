// The stage that chooses between HMC's exact force and the model's force of reduced precision.
#pragma once

#include "host/samplers/adapter.hpp"

namespace manychain {

// Takes one step from each draw under both forces, on the same random numbers, and keeps the reduced force
// unless it lowers the mean acceptance probability. The precision must be mixed.
class ReducedForceAdapter final : public Adapter {
 public:
  explicit ReducedForceAdapter(bool is_required) : is_required_(is_required) {}

  void finalize(Adaptation& adaptation) override;

 private:
  bool is_required_;
};

}  // namespace manychain
