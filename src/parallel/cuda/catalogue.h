/* The kernels of plain problems, which are compiled with the library. */
#ifndef BRIM_PARALLEL_CUDA_CATALOGUE_H
#define BRIM_PARALLEL_CUDA_CATALOGUE_H

#include "parallel/cuda/schedule.h"

/* Leaves `*kernel` NULL if the plan is not plain, or the library has no code for its device. */
brim_status brim_cuda_load_plain(const brim_parallel_plan *plan, brim_kernel **kernel);

leaf_shape brim_cuda_plain_leaf(const brim_parallel_plan *plan);

/* All but the work. */
plain_parameters brim_cuda_plain_parameters(const brim_parallel_plan *plan,
                                            const parallel_run *run);

#endif
