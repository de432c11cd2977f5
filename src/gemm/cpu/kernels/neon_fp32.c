#include "gemm/cpu/catalogue.h"

#ifdef __aarch64__
#define REAL_BITS 32
#include "gemm/cpu/kernels/neon.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel *const brim_cpu_neon_fp32[] = {
    PLAIN_ROW("gemm_neon_fp32_6x16"),          DOT_ROW("gemm_neon_fp32_dot_4x6"),
    COMPLEX_ROW("gemm_neon_complex_fp32_6x8"), BF16_ROW("gemm_neon_bf16_6x16"),
    FP16_ROW("gemm_neon_fp16_6x16"),           NULL,
};
#endif
