/* From a plan to kernel launches. */
#ifndef BRIM_GEMM_CUDA_LAUNCH_H
#define BRIM_GEMM_CUDA_LAUNCH_H

#include "gemm/cuda/geometry.h"
#include "gemm/cuda/kernels/parameters.h"

/* One of the kernel's inputs. */
typedef struct prepared_input {
    int32_t operand; /* 0 if it is the problem's A, 1 if its B */
    bool packed;
    cuda_tensor_view views[2];
} prepared_input;

/* All of a run that does not depend on its operands: every address here is an offset, or zero. */
typedef struct prepared_plan {
    gemm_parameters gemm;
    const loaded_catalogue *catalogue;
    const brim_kernel *kernel;
    cuda_launch launch;
    prepared_input inputs[2];
    cuda_tensor_view d_views[2]; /* for d_map and d_edge_map; an empty box is not used */
    strided_matrix c;
    strided_matrix bias;
    pack_parameters pack; /* jobs are by the kernel's inputs */
    reduce_parameters reduce;
    int64_t reduce_groups;
} prepared_plan;

brim_status brim_cuda_prepare(const gemm_task *task, brim_gemm_plan *plan);
brim_status brim_cuda_run(const brim_gemm_plan *plan, brim_queue *queue,
                          const brim_gemm_operands *operands);

#endif
