// The signals that request an orderly stop.
#pragma once

#include <array>
#include <csignal>

namespace manychain {

// Open MPI's mpirun forwards SIGUSR1 and SIGUSR2 to the ranks without following them with SIGKILL.
inline constexpr std::array stop_signals{SIGINT, SIGTERM, SIGUSR1, SIGUSR2};

}  // namespace manychain
