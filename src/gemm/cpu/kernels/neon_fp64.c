#include "gemm/cpu/catalogue.h"

#ifdef __aarch64__
#define REAL_BITS 64
#include "gemm/cpu/kernels/neon.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel *const brim_cpu_neon_fp64[] = {
    PLAIN_ROW("gemm_neon_fp64_6x8"),
    DOT_ROW("gemm_neon_fp64_dot_4x6"),
    COMPLEX_ROW("gemm_neon_complex_fp64_6x4"),
    NULL,
};
#endif
