/* Making plans inside the library. */
#ifndef BRIM_GEMM_PLAN_INTERNAL_H
#define BRIM_GEMM_PLAN_INTERNAL_H

#include "gemm/request.h"

/* Binds a candidate, found or resolved for this request, to its problem. */
brim_status brim_gemm_plan_build(const gemm_request *request, const gemm_candidate *candidate,
                                 brim_gemm_plan **plan);

#endif
