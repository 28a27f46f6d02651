// The public header for user-defined models. See docs/own-models.md.
#pragma once

#include "kernels/compiler/declarations.hpp"
#include "kernels/compiler/densities.hpp"

// Must precede every function of a model, so that it is also compiled for the GPU.
#define MANYCHAIN_FUNCTION MANYCHAIN_INLINE
