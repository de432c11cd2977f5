#include "gemm/cpu/catalogue.h"

#define REAL_BITS 64
#include "gemm/cpu/kernels/portable.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel *const brim_cpu_portable_fp64[] = {
    PLAIN_ROW("gemm_portable_fp64_4x4"),
    DOT_ROW("gemm_portable_fp64_dot_3x3"),
    COMPLEX_ROW("gemm_portable_complex_fp64_4x2"),
    NULL,
};
