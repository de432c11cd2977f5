#include "gemm/cpu/catalogue.h"

#ifdef __x86_64__
#define REAL_BITS 32
#define BF16_PAIRS
#include "gemm/cpu/kernels/avx512.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel *const brim_cpu_avx512_bf16[] = {
    BF16_PAIRS_ROW("gemm_avx512_bf16_pairs_8x48"),
    NULL,
};
#endif
