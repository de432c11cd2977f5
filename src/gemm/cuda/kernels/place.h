/* From a tile of the partition to the part of the output that one group computes. */
#ifndef BRIM_GEMM_CUDA_KERNELS_PLACE_H
#define BRIM_GEMM_CUDA_KERNELS_PLACE_H

#include "gemm/cuda/kernels/parameters.h"
#include "gemm/cuda/kernels/primitives.h"

/* In the kernel's tiles. The last group of a worker may lie wholly outside the output. */
typedef struct group_place {
    uint32_t row;
    uint32_t column;
    uint32_t batch;
} group_place;

DEVICE uint32_t rank_row(const gemm_sharing *sharing, uint32_t rank) {
    return rank & (uint32_t)(sharing->cluster_rows - 1);
}

DEVICE uint32_t rank_column(const gemm_sharing *sharing, uint32_t rank) {
    return rank >> (sharing->cluster_rows - 1);
}

DEVICE group_place locate_group(const gemm_sharing *sharing, uint32_t tile, uint32_t rank) {
    const tile_place place = tile_order_locate(sharing->order, tile);
    const uint32_t row = (uint32_t)(sharing->swapped ? place.column : place.row);
    const uint32_t column = (uint32_t)(sharing->swapped ? place.row : place.column);
    const group_place group = {row * sharing->cluster_rows + rank_row(sharing, rank),
                               column * sharing->cluster_columns + rank_column(sharing, rank),
                               (uint32_t)place.batch};
    return group;
}

#endif
