// A module for the emulated GPU.
#include "tests/support/emulated_backend.hpp"
#include MANYCHAIN_MODEL_HEADER

const manychain::kernels::Module* manychain_module() {
  using namespace manychain::kernels;
  return ModuleBuilder<EmulatedBackend, MANYCHAIN_MODEL>::get_module();
}
