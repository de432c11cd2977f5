/* The cost model of the OpenCL back end. */
#ifndef BRIM_GEMM_OPENCL_COST_H
#define BRIM_GEMM_OPENCL_COST_H

#include "gemm/backend.h"

/* What one whole tile takes a CPU. Only the tiling's tile and swap need be decided. */
double brim_opencl_cpu_tile_seconds(const gemm_task *task, const gemm_candidate *tiling);

double brim_opencl_gemm_predict(const gemm_task *task, const gemm_candidate *candidate);

#endif
