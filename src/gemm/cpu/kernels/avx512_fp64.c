#include "gemm/cpu/kernel.h"

#ifdef __x86_64__
#define REAL_BITS 64
#include "gemm/cpu/kernels/avx512.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel brim_cpu_avx512_fp64 = KERNEL_ROW("gemm_avx512_fp64_8x24");
#endif
