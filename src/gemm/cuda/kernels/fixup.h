/* The fix-up phase through the workspace: leaving partial sums, and adding them as last arriver. */
#ifndef BRIM_GEMM_CUDA_KERNELS_FIXUP_H
#define BRIM_GEMM_CUDA_KERNELS_FIXUP_H

#include "gemm/cuda/kernels/epilogue.h"
#include "gemm/cuda/kernels/work.h"

enum {
    QUAD_STRIDE_BYTES = 128 * 16, /* from one of a thread's runs of four sums to its next */
    /* How many of those a thread has in flight, in the registers that the sums leave free. */
    QUADS_IN_FLIGHT = SUMS > 160 || CONSUMERS == 3 || UNALIGNED || CHUNKED ? 4 : 8,
};

DEVICE uint64_t partial_address(const gemm_parameters *p, uint32_t consumer, uint32_t slot) {
    const uint64_t tile = (uint64_t)slot * worker_groups(p) + rank_in_worker(p);
    return p->sharing.slots + tile * (TILE_M * TILE_N * 4) +
           first_block(consumer) * (64 * TILE_N * 4) + consumer_thread() * 16;
}

/* A thread's sums outside the output are neither stored nor loaded. */
DEVICE int quad_is_inside(const output_window *window, int quad) {
    const int block = quad / (BLOCK_SUMS / 4);
    return is_inside(window, block * 64 + sum_row(consumer_thread(), 0),
                     quad % (BLOCK_SUMS / 4) * 8);
}

DEVICE void write_partial(uint64_t address, const output_window *window, const float sums[SUMS]) {
    UNROLL for (int quad = 0; quad < SUMS / 4; quad++) {
        uint32_t words[4];
        UNROLL for (int i = 0; i < 4; i++) words[i] = float_bits(sums[4 * quad + i]);
        if (quad_is_inside(window, quad))
            global_store4(address + quad * QUAD_STRIDE_BYTES, words);
    }
}

DEVICE void add_partial(uint64_t address, const output_window *window, float sums[SUMS]) {
    uint32_t words[QUADS_IN_FLIGHT][4];
    UNROLL for (int next = 0; next < SUMS / 4 + QUADS_IN_FLIGHT; next++) {
        uint32_t *own = words[next % QUADS_IN_FLIGHT];
        const int landed = next - QUADS_IN_FLIGHT;
        UNROLL for (int i = 0; i < 4; i++) {
            if (landed >= 0)
                sums[4 * landed + i] = float_add(sums[4 * landed + i], float_from_bits(own[i]));
            own[i] = 0;
        }
        if (next < SUMS / 4 && quad_is_inside(window, next))
            global_load4_from_l2(address + next * QUAD_STRIDE_BYTES, own);
    }
}

/*
 * Takes a ticket. The last arriver waits until the others have published, which is safe: each has
 * its ticket, and nothing left to do before it publishes but to store its sums.
 */
DEVICE int arrive_last(uint64_t counter, uint32_t contributors) {
    const uint64_t others = contributors - 1;
    uint64_t seen = counter_load_acquire(counter);
    if (seen != COUNTER_TAG + others + others * COUNTER_PUBLISHED) {
        if (counter_arrive(counter, seen, contributors) < others)
            return 0;
        do {
            seen = counter_load_acquire(counter);
        } while (seen != COUNTER_TAG + contributors + others * COUNTER_PUBLISHED);
    }
    counter_store(counter, 0);
    return 1;
}

/*
 * Hands in a consumer's part of a shared tile. Gives true if it came last, and its sums are now the
 * tile's, added in K order. Each consumer has a counter of its own, and need not wait for another.
 */
DEVICE int fix_up_in_workspace(const gemm_parameters *p, uint32_t consumer, group_place place,
                               item_share share, float sums[SUMS]) {
    const output_window window =
        window_at(&p->output, (int64_t)place.row * TILE_M + first_block(consumer) * 64,
                  (int64_t)place.column * TILE_N, place.batch);
    const uint64_t counter = p->tile_counters + 8 * (PINGPONG ? 0 : consumer) +
                             32 * ((uint64_t)share.counter * worker_groups(p) + rank_in_worker(p));
    const uint32_t slot_step = p->sharing.one_slot_for_a_pair ? 0 : 1;
    const int leader = consumer_thread() == 0;
    uint32_t last = 0;
    if (p->fixup == FIXUP_LAST_ARRIVER) {
        const uint32_t verdict = shared_base() + VERDICTS + 4 * consumer;
        if (leader)
            shared_store(verdict, (uint32_t)arrive_last(counter, share.contributors));
        /* Passes on the verdict, and what the leader acquired. Both ways on lead through another
         * such barrier before the next verdict. */
        sync_consumer(consumer);
        last = shared_load(verdict);
    }

    /* The first two parts can be added in either order; a later one takes its turn from memory. */
    const int keeps_own = last && share.contributor < 2;
    if (!keeps_own)
        write_partial(
            partial_address(p, consumer, share.first_slot + share.contributor * slot_step), &window,
            sums);
    if (p->fixup != FIXUP_LAST_ARRIVER)
        return 0;
    /* Every thread's sums are stored before the leader publishes them. */
    sync_consumer(consumer);
    if (!last) {
        if (leader)
            counter_add_release(counter, COUNTER_PUBLISHED);
        return 0;
    }
    if (!keeps_own) {
        UNROLL for (int i = 0; i < SUMS; i++) sums[i] = -0.0F;
    }
    NO_UNROLL for (uint32_t other = 0; other < share.contributors; other++) {
        if (!keeps_own || other != share.contributor)
            add_partial(partial_address(p, consumer, share.first_slot + other * slot_step), &window,
                        sums);
    }
    return 1;
}

#endif
