#include "gemm/cpu/catalogue.h"

#ifdef __x86_64__
#define REAL_BITS 32
#include "gemm/cpu/kernels/avx2.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel *const brim_cpu_avx2_fp32[] = {
    PLAIN_ROW("gemm_avx2_fp32_6x16"),          DOT_ROW("gemm_avx2_fp32_dot_3x4"),
    COMPLEX_ROW("gemm_avx2_complex_fp32_6x8"), BF16_ROW("gemm_avx2_bf16_6x16"),
    FP16_ROW("gemm_avx2_fp16_6x16"),           NULL,
};
#endif
