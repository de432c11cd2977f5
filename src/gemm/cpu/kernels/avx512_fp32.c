#include "gemm/cpu/kernel.h"

#ifdef __x86_64__
#define REAL_BITS 32
#include "gemm/cpu/kernels/avx512.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel brim_cpu_avx512_fp32 = KERNEL_ROW("gemm_avx512_fp32_8x48");
#endif
