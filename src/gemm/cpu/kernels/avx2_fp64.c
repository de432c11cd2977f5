#include "gemm/cpu/kernel.h"

#ifdef __x86_64__
#define REAL_BITS 64
#include "gemm/cpu/kernels/avx2.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel brim_cpu_avx2_fp64 = KERNEL_ROW("gemm_avx2_fp64_6x8");
#endif
