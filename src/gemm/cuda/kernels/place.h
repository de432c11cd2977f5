/* From a tile of the partition to the part of the output that one group computes. */
#ifndef BRIM_GEMM_CUDA_KERNELS_PLACE_H
#define BRIM_GEMM_CUDA_KERNELS_PLACE_H

#include "gemm/cuda/kernels/parameters.h"
#include "partition/slots.h"
#include "partition/tile_order.h"
#include "runtime/cuda/kernels/primitives.h"

DEVICE partition partition_of(const gemm_sharing *sharing) {
    const int32_t *w = sharing->work;
    const partition work = {w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]};
    return work;
}

/* In the kernel's tiles. The last group of a worker may lie wholly outside the output. */
typedef struct group_place {
    uint32_t row;
    uint32_t column;
    uint32_t batch;
} group_place;

DEVICE uint32_t rank_row(const gemm_sharing *sharing, uint32_t rank) {
    return rank & ((1U << sharing->row_bits) - 1);
}

DEVICE uint32_t rank_column(const gemm_sharing *sharing, uint32_t rank) {
    return rank >> sharing->row_bits;
}

DEVICE group_place locate_group(const gemm_sharing *sharing, uint32_t tile, uint32_t rank) {
    const tile_order order = {sharing->order[0], sharing->order[1], sharing->order[2]};
    const tile_place place = tile_order_locate(order, (partition_int)tile);
    const uint32_t row = (uint32_t)(sharing->swapped ? place.column : place.row);
    const uint32_t column = (uint32_t)(sharing->swapped ? place.row : place.column);
    const group_place group = {row << sharing->row_bits | rank_row(sharing, rank),
                               column << sharing->column_bits | rank_column(sharing, rank),
                               (uint32_t)place.batch};
    return group;
}

/* Where one group's tile of partial sums lies in the workspace. */
DEVICE uint64_t slot_address(const gemm_sharing *sharing, uint32_t slot, uint32_t rank,
                             uint32_t tile_bytes) {
    return sharing->slots + (((uint64_t)slot << sharing->group_bits) + rank) * tile_bytes;
}

#endif
