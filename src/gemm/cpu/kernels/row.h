/* Makes a row of the catalogue from the instruction set's header that was included before it. */
#ifndef BRIM_GEMM_CPU_KERNELS_ROW_H
#define BRIM_GEMM_CPU_KERNELS_ROW_H

#include "gemm/cpu/kernels/epilogue.h"
#include "gemm/cpu/kernels/multiply.h"
#include "gemm/cpu/kernels/pack.h"

enum {
    /* Deeper blocks revisit their sums less often, but are narrower in the same cache, and so read
     * A more often. Time 2048^3 to tune it. It sets the order of summation. */
    BLOCK_DEPTH = BY_TYPE(256, 192)
};

#define KERNEL_ROW(name)                                                                           \
    {                                                                                              \
        .row = {name, 1U << BY_TYPE(BRIM_TYPE_FP32, BRIM_TYPE_FP64), TILE_ROWS, TILE_COLUMNS,      \
                BLOCK_DEPTH},                                                                      \
        .isa = ISA, .fused = ISA != CPU_ISA_PORTABLE, .element_bytes = REAL_BYTES, .lanes = LANES, \
        .step_seconds = STEP_SECONDS, .multiply = {EACH_SIZE(LIST_MICROKERNEL)}, .pack_a = pack_a, \
        .pack_b = pack_b, .store = store, .add = add,                                              \
    }

#endif
