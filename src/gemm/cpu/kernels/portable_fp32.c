#include "gemm/cpu/catalogue.h"

#define REAL_BITS 32
#include "gemm/cpu/kernels/portable.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel *const brim_cpu_portable_fp32[] = {
    PLAIN_ROW("gemm_portable_fp32_4x8"),
    DOT_ROW("gemm_portable_fp32_dot_3x3"),
    COMPLEX_ROW("gemm_portable_complex_fp32_4x4"),
    BF16_ROW("gemm_portable_bf16_4x8"),
    FP16_ROW("gemm_portable_fp16_4x8"),
    NULL,
};
