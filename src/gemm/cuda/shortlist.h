/* Picks a few tilings out of thousands, by an estimate far cheaper than the cost model. */
#ifndef BRIM_GEMM_CUDA_SHORTLIST_H
#define BRIM_GEMM_CUDA_SHORTLIST_H

#include "gemm/backend.h"

void brim_cuda_shortlist_tilings(const gemm_task *task, gemm_search *search);

#endif
