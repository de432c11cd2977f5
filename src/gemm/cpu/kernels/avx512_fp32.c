#include "gemm/cpu/catalogue.h"

#ifdef __x86_64__
#define REAL_BITS 32
#include "gemm/cpu/kernels/avx512.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel *const brim_cpu_avx512_fp32[] = {
    PLAIN_ROW("gemm_avx512_fp32_8x48"),
    DOT_ROW("gemm_avx512_fp32_dot_4x6"),
    COMPLEX_ROW("gemm_avx512_complex_fp32_8x24"),
    BF16_ROW("gemm_avx512_bf16_8x48"),
    FP16_ROW("gemm_avx512_fp16_8x48"),
    NULL,
};
#endif
