/* Preparing and running a plan on an OpenCL device. */
#ifndef BRIM_GEMM_OPENCL_LAUNCH_H
#define BRIM_GEMM_OPENCL_LAUNCH_H

#include "gemm/opencl/catalogue.h"

/* Some drivers finish compiling a kernel at its first launch, so this makes one with no work. */
brim_status brim_opencl_warm_up(const opencl_row *row, const opencl_kernels *kernels);

brim_status brim_opencl_gemm_prepare(const gemm_task *task, brim_gemm_plan *plan);
brim_status brim_opencl_gemm_run(const brim_gemm_plan *plan, brim_queue *queue,
                                 const brim_gemm_operands *operands);

#endif
