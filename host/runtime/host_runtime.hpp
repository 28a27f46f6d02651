// The Runtime of the CPU, whose device memory is host memory and whose operations complete at once.
#pragma once

#include "kernels/launch/runtime.hpp"

namespace manychain {

const kernels::Runtime& get_host_runtime();

}  // namespace manychain
