/* The constants of one catalogue row, from the TILE_M, TILE_N and FLAVOR that the build defines. */
#ifndef BRIM_GEMM_CUDA_KERNELS_CONFIG_H
#define BRIM_GEMM_CUDA_KERNELS_CONFIG_H

#include "gemm/cuda/kernels/parameters.h"
#include "gemm/cuda/kernels/shape.h"
#include "runtime/cuda/kernels/primitives.h"

enum {
    PINGPONG = SHAPE_HAS(FLAVOR, pingpong),
    UNALIGNED = SHAPE_HAS(FLAVOR, unaligned),
    CHUNKED = SHAPE_HAS(FLAVOR, chunked),
    CONSUMERS = SHAPE_CONSUMERS(TILE_M, FLAVOR),
    TILE_CONSUMERS = SHAPE_TILE_CONSUMERS(TILE_M, FLAVOR),
    PRODUCER_THREADS = SHAPE_PRODUCER_THREADS(TILE_M, TILE_N, FLAVOR),
    THREADS = SHAPE_THREADS(TILE_M, TILE_N, FLAVOR),
    GROUPS_PER_UNIT = SHAPE_GROUPS_PER_UNIT(TILE_M, TILE_N, FLAVOR),

    /* A consumer holds BLOCKS blocks of 64 x TILE_N, each of its threads BLOCK_SUMS of every one.
     */
    BLOCKS = TILE_M / 64 / TILE_CONSUMERS,
    BLOCK_SUMS = TILE_N / 2,
    SUMS = BLOCKS * BLOCK_SUMS,
    TILE_BYTES = 4 * TILE_M * TILE_N,

    MOVES_REGISTERS = SHAPE_MOVES_REGISTERS(TILE_M, TILE_N, FLAVOR),
    PRODUCER_REGISTERS = UNALIGNED ? 72 : 40,
    CONSUMER_REGISTERS = (SHAPE_REGISTERS(TILE_M, TILE_N, FLAVOR) * THREADS -
                          PRODUCER_REGISTERS * PRODUCER_THREADS) /
                         (128 * CONSUMERS) / 8 * 8,

    /* What a consumer thread has besides its sums. */
    SPARE_REGISTERS =
        (MOVES_REGISTERS ? CONSUMER_REGISTERS : SHAPE_REGISTERS(TILE_M, TILE_N, FLAVOR)) - SUMS,

    FIRST_PRODUCER_WARP = 4 * CONSUMERS,

    /* Barriers for sync_threads. Each consumer has its own, from the last one on. */
    SYNC_GROUP = 0,
    SYNC_PRODUCERS = 1,
    SYNC_CONSUMERS = 2,
    SYNC_FIRST_CONSUMER = 3,
};

DEVICE uint32_t lane_index(void) {
    return thread_index() % 32;
}

/* A thread's place in its warpgroup. */
DEVICE uint32_t consumer_thread(void) {
    return thread_index() % 128;
}

DEVICE void sync_consumer(uint32_t consumer) {
    sync_threads(SYNC_FIRST_CONSUMER + consumer, 128);
}

/* The first of the tile's blocks of 64 rows that a consumer holds. */
DEVICE uint32_t first_block(uint32_t consumer) {
    return PINGPONG ? 0 : consumer * BLOCKS;
}

/* The groups in one worker. */
DEVICE uint32_t worker_groups(const gemm_parameters *p) {
    return 1U << p->sharing.group_bits;
}

DEVICE uint32_t rank_in_worker(const gemm_parameters *p) {
    return group_index() & (worker_groups(p) - 1);
}

#endif
