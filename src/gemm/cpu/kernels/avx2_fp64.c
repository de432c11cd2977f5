#include "gemm/cpu/catalogue.h"

#ifdef __x86_64__
#define REAL_BITS 64
#include "gemm/cpu/kernels/avx2.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel *const brim_cpu_avx2_fp64[] = {
    PLAIN_ROW("gemm_avx2_fp64_6x8"),
    DOT_ROW("gemm_avx2_fp64_dot_3x4"),
    COMPLEX_ROW("gemm_avx2_complex_fp64_6x4"),
    NULL,
};
#endif
