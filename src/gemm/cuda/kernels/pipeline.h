/* The group's shared memory: its barriers, and the rings through which work and operands flow. */
#ifndef BRIM_GEMM_CUDA_KERNELS_PIPELINE_H
#define BRIM_GEMM_CUDA_KERNELS_PIPELINE_H

#include "gemm/cuda/kernels/config.h"

enum {
    ITEM_SLOTS = 4,
    ITEM_BYTES = 48,
    /* A worker's first group can claim at most ITEM_SLOTS + 1 units ahead of its other groups,
     * because its own consumers need their loads. So no claim is overwritten unread. */
    MAIL_SLOTS = 8,

    /* Offsets of arrays of barriers. */
    STAGE_FULL = 0,                             /* the stage's operands have landed */
    STAGE_EMPTY = STAGE_FULL + 8 * MAX_STAGES,  /* every reader in the worker is done with it */
    ITEM_POSTED = STAGE_EMPTY + 8 * MAX_STAGES, /* the slot describes the next segment */
    ITEM_DONE = ITEM_POSTED + 8 * ITEM_SLOTS,   /* every consumer is done with that */
    MAIL_POSTED = ITEM_DONE + 8 * ITEM_SLOTS,   /* the slot holds a unit claimed for the worker */
    TURN_TO_MULTIPLY =
        MAIL_POSTED + 8 * MAIL_SLOTS, /* ping-pong: the other consumer has finished */

    /* Offsets of data. */
    MAIL = TURN_TO_MULTIPLY + 16,
    VERDICTS = MAIL + 4 * MAIL_SLOTS, /* for each consumer: whether it is a tile's last arriver */
    ITEMS = VERDICTS + 16,
};

typedef struct ring {
    uint32_t index;
    uint32_t parity;
} ring;

DEVICE void ring_advance(ring *position, uint32_t size) {
    if (++position->index == size) {
        position->index = 0;
        position->parity ^= 1;
    }
}

DEVICE void ring_skip(ring *position, uint32_t size, uint32_t steps) {
    const uint32_t laps = (position->index + steps) / size;
    position->index = position->index + steps - laps * size;
    position->parity ^= laps & 1;
}

DEVICE uint32_t barrier_at(uint32_t array, uint32_t index) {
    return shared_base() + array + 8 * index;
}

/* A stage holds A's tile, then B's. */
DEVICE uint32_t stage_address(const gemm_parameters *p, uint32_t stage) {
    return shared_base() + CONTROL_BYTES + stage * p->stage_bytes;
}

/* Every thread of the group calls this first. */
DEVICE void start_pipeline(const gemm_parameters *p) {
    const uint32_t thread = thread_index();
    if (thread < (uint32_t)p->stages) {
        barrier_init(barrier_at(STAGE_FULL, thread), 1 + (UNALIGNED ? PRODUCER_THREADS / 32 : 0));
        barrier_init(barrier_at(STAGE_EMPTY, thread), 4 * TILE_CONSUMERS * worker_groups(p));
        fence_barrier_init();
    } else if (thread >= 32 && thread < 32 + MAIL_SLOTS) {
        const uint32_t slot = thread - 32;
        barrier_init(barrier_at(MAIL_POSTED, slot), 1);
        if (slot < ITEM_SLOTS) {
            barrier_init(barrier_at(ITEM_POSTED, slot), 1);
            barrier_init(barrier_at(ITEM_DONE, slot), 4 * CONSUMERS);
        }
        if (PINGPONG && slot < 2)
            barrier_init(barrier_at(TURN_TO_MULTIPLY, slot), 4);
        fence_barrier_init();
    }
    /* Nobody may use a barrier, here or in a peer, before it is initialised. */
    sync_threads(SYNC_GROUP, THREADS);
    if (worker_groups(p) > 1) {
        cluster_arrive_relaxed();
        cluster_wait();
    }
}

/* A group may not exit while its peers can still arrive on its barriers. */
DEVICE void drain_pipeline(const gemm_parameters *p, ring stage) {
    if (worker_groups(p) == 1)
        return;
    NO_UNROLL for (int32_t i = 0; i < p->stages; i++) {
        barrier_wait(barrier_at(STAGE_EMPTY, stage.index), stage.parity ^ 1);
        ring_advance(&stage, p->stages);
    }
}

#endif
