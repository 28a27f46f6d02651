// The public header for user-defined samplers. See docs/own-kernels.md.
#pragma once

#include "kernels/compiler/kernel_kinds.hpp"
#include "manychain/own_model.hpp"
