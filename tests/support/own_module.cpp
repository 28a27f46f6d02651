// A user's model for the CPU, put together as the program does it.
#include "kernels/compiler/describe.cpp"  // NOLINT(bugprone-suspicious-include)
#include "kernels/launch/cpu_module.cpp"  // NOLINT(bugprone-suspicious-include)
