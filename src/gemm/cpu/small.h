/* Products so small that looking up a plan would be much of their time. */
#ifndef BRIM_GEMM_CPU_SMALL_H
#define BRIM_GEMM_CPU_SMALL_H

#include "gemm/cpu/kernel.h"

/* See `run_small` in gemm_backend. */
bool brim_cpu_gemm_run_small(const brim_device *device, const brim_gemm_problem *problem,
                             const brim_gemm_operands *operands);

#endif
