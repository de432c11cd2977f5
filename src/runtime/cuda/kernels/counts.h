/* Sizes are 64-bit, and what a tile holds of them is not. */
#ifndef BRIM_RUNTIME_CUDA_KERNELS_COUNTS_H
#define BRIM_RUNTIME_CUDA_KERNELS_COUNTS_H

#include "runtime/cuda/kernels/primitives.h"

DEVICE int32_t clamp_count(int64_t count, int32_t most) {
    return count < 0 ? 0 : count < most ? (int32_t)count : most;
}

#endif
