#include "gemm/cpu/kernel.h"

#define REAL_BITS 32
#include "gemm/cpu/kernels/portable.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel brim_cpu_portable_fp32 = KERNEL_ROW("gemm_portable_fp32_4x8");
