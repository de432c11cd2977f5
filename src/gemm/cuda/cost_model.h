/* The cost model for Hopper. */
#ifndef BRIM_GEMM_CUDA_COST_MODEL_H
#define BRIM_GEMM_CUDA_COST_MODEL_H

#include "gemm/backend.h"

/* The seconds that a run takes, among others on its stream, with operands that are not in L2. */
double brim_cuda_predict(const gemm_task *task, const gemm_candidate *candidate);

#endif
