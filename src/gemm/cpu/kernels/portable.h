/* For any processor. Each instruction set's header defines the same names as this one. */
#ifndef BRIM_GEMM_CPU_KERNELS_PORTABLE_H
#define BRIM_GEMM_CPU_KERNELS_PORTABLE_H

#define TARGET
#define ISA CPU_ISA_PORTABLE
#define STEP_SECONDS 0.24e-9

/* The register tiles. */
#define TILE_ROWS 4
#define TILE_VECTORS 2
#define DOT_ROWS 3
#define DOT_COLUMNS 3

#include "gemm/cpu/kernels/generic.h"

KERNEL_INLINE vector multiply_add(vector a, vector b, vector c) {
    return a * b + c;
}

#endif
