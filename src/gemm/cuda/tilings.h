/* The ways in which the catalogue's rows can tile a problem. */
#ifndef BRIM_GEMM_CUDA_TILINGS_H
#define BRIM_GEMM_CUDA_TILINGS_H

#include "gemm/cuda/geometry.h"

/* The special flavors are slower, so they are offered only where needed or asked for. */
static inline bool is_worth_offering(const cuda_task *own, const cuda_row *row) {
    const bool aligned = own->inputs[0][0].fits_tma && own->inputs[1][0].fits_tma;
    return !(SHAPE_HAS(row->flavor, unaligned) && aligned) &&
           !(SHAPE_HAS(row->flavor, chunked) && own->chunks == 1);
}

/* How many of `tiles` tiles along one axis may share a load. */
static inline int32_t most_sharers(const cuda_row *row, int64_t tiles) {
    return SHAPE_HAS(row->flavor, unaligned) || tiles < 2 ? 1 : tiles < 3 ? 2 : 4;
}

/* The inputs to pack, as bits, for each way to use a row. Gives how many ways there are. */
int32_t brim_cuda_packings(const gemm_task *task, const cuda_row *row, int32_t packings[3]);

/* A tiling with no cluster, whose stages fill all of a unit's shared memory or half. */
gemm_candidate brim_cuda_tiling(const gemm_task *task, const cuda_row *row, bool swapped,
                                int32_t packing, bool half);

void brim_cuda_propose_tilings(const gemm_task *task, gemm_search *search);

#endif
