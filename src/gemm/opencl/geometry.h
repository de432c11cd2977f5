/* A candidate as the kernels see it, for the planner, the cost model and the launch alike. */
#ifndef BRIM_GEMM_OPENCL_GEOMETRY_H
#define BRIM_GEMM_OPENCL_GEOMETRY_H

#include "gemm/opencl/catalogue.h"
#include "gemm/opencl/kernels/parameters.h"

/* All but the partition, the order and the offsets. */
opencl_parameters brim_opencl_geometry(const gemm_task *task, const gemm_candidate *tiling);

/* The dynamic local memory of a group. */
int64_t brim_opencl_local_bytes(const opencl_row *row, opencl_blocks blocks);

static inline brim_grid opencl_grid(const opencl_row *row, int64_t groups, int64_t local_bytes) {
    return (brim_grid){
        .groups = {groups}, .group_size = {row->items}, .local_memory_bytes = local_bytes};
}

#endif
