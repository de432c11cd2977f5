#include "gemm/cpu/catalogue.h"

#ifdef __x86_64__
#define REAL_BITS 64
#include "gemm/cpu/kernels/avx512.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel *const brim_cpu_avx512_fp64[] = {
    PLAIN_ROW("gemm_avx512_fp64_8x24"),
    DOT_ROW("gemm_avx512_fp64_dot_4x6"),
    COMPLEX_ROW("gemm_avx512_complex_fp64_8x12"),
    NULL,
};
#endif
