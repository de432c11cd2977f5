/* NEON vectors, which every 64-bit Arm processor has. 24 of the 32 registers hold sums. */
#ifndef BRIM_GEMM_CPU_KERNELS_NEON_H
#define BRIM_GEMM_CPU_KERNELS_NEON_H

#include <arm_neon.h>

#define TARGET
#define ISA CPU_ISA_NEON
#define STEP_SECONDS 0.17e-9

#define TILE_ROWS 6
#define TILE_VECTORS 4
#define DOT_ROWS 4
#define DOT_COLUMNS 6

#include "gemm/cpu/kernels/generic.h"

KERNEL_INLINE vector multiply_add(vector a, vector b, vector c) {
    return BY_TYPE(vfmaq_f32, vfmaq_f64)(c, a, b);
}

#endif
