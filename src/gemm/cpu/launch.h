/* Running a plan on the pool. */
#ifndef BRIM_GEMM_CPU_LAUNCH_H
#define BRIM_GEMM_CPU_LAUNCH_H

#include "gemm/backend.h"

/* The threads that a candidate occupies. Its workers carry the compute-unit budget. */
static inline int32_t cpu_threads(const gemm_candidate *candidate) {
    return (int32_t)partition_min(partition_groups(candidate->partition, PARTITION_STATIC),
                                  candidate->resident);
}

brim_status brim_cpu_gemm_prepare(const gemm_task *task, brim_gemm_plan *plan);
brim_status brim_cpu_gemm_run(const brim_gemm_plan *plan, brim_queue *queue,
                              const brim_gemm_operands *operands);

#endif
