/* The tilings that the CUDA back end offers to the search. */
#ifndef BRIM_GEMM_CUDA_TILINGS_H
#define BRIM_GEMM_CUDA_TILINGS_H

#include "gemm/backend.h"

void brim_cuda_propose_tilings(const gemm_task *task, gemm_search *search);

#endif
