/* Checking the operands of a run, and submitting it. */
#ifndef BRIM_GEMM_RUN_H
#define BRIM_GEMM_RUN_H

#include "gemm/backend.h"

/*
 * Copies a caller's operands of any release, and nulls those that this run does not read. A back
 * end therefore never sees an address that has not been checked.
 */
brim_status brim_gemm_operands_read(const brim_gemm_problem *problem,
                                    const brim_gemm_operands *callers,
                                    brim_gemm_operands *operands);

/* BRIM_ERROR_WORKSPACE unless the operands hold an aligned workspace of this size, which is > 0. */
brim_status brim_gemm_check_workspace(const brim_device *device, const brim_gemm_operands *operands,
                                      int64_t needed_bytes, buffer_place *place);

/* brim_gemm_run, for operands that have been read and a queue on the plan's device. */
brim_status brim_gemm_submit(const brim_gemm_plan *plan, brim_queue *queue,
                             const brim_gemm_operands *operands);

#endif
