#include "gemm/cpu/kernel.h"

#define REAL_BITS 64
#include "gemm/cpu/kernels/portable.h"
#include "gemm/cpu/kernels/row.h"

const cpu_kernel brim_cpu_portable_fp64 = KERNEL_ROW("gemm_portable_fp64_4x4");
